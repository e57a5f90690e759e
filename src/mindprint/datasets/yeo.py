"""The names of the cortical networks of Yeo et al. (2011), and of what lies outside them."""

from collections.abc import Iterable

SUBCORTEX = "Subcortex"
CEREBELLUM = "Cerebellum"
UNASSIGNED = "Unassigned"

# By the codes that Schaefer et al. (2018) gave them.
YEO7 = {
    "Vis": "Visual",
    "SomMot": "Somatomotor",
    "DorsAttn": "Dorsal attention",
    "SalVentAttn": "Ventral attention",
    "Limbic": "Limbic",
    "Cont": "Frontoparietal",
    "Default": "Default",
}
YEO17 = {
    "VisCent": "Visual central",
    "VisPeri": "Visual peripheral",
    "SomMotA": "Somatomotor A",
    "SomMotB": "Somatomotor B",
    "DorsAttnA": "Dorsal attention A",
    "DorsAttnB": "Dorsal attention B",
    "SalVentAttnA": "Ventral attention A",
    "SalVentAttnB": "Ventral attention B",
    "LimbicA": "Limbic A",
    "LimbicB": "Limbic B",
    "ContA": "Frontoparietal A",
    "ContB": "Frontoparietal B",
    "ContC": "Frontoparietal C",
    "DefaultA": "Default A",
    "DefaultB": "Default B",
    "DefaultC": "Default C",
    "TempPar": "Temporoparietal",
}


def in_order(networks: Iterable[str]) -> list[str]:
    """The distinct networks: Yeo's in their usual order, and any others as they first appear."""
    present = list(dict.fromkeys(networks))
    last = [name for name in (SUBCORTEX, CEREBELLUM, UNASSIGNED) if name in present]
    for scheme in (YEO7, YEO17):
        if set(present) <= {*scheme.values(), *last}:
            return [name for name in scheme.values() if name in present] + last
    return [name for name in present if name not in last] + last
