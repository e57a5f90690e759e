import numpy as np
import pandas as pd
import pytest
from nilearn import datasets

from benchmarks.anatomy import majority_networks
from mindprint import InputError
from mindprint.cohort import Ledger, Regions
from mindprint.datasets.anatomy import anatomy_table
from mindprint.datasets.known_atlases import ATLAS_WORDS
from mindprint.datasets.landmarks import data_table, locate
from mindprint.datasets.region_sets import REGION_SETS
from mindprint.datasets.yeo import in_order

KNOWN = data_table("atlases")


def described(regions, name="data", atlas=None, networks=None, ledger=None):
    return anatomy_table({name: regions}, ledger or Ledger(), [atlas] if atlas else [], networks)


def named(names, xyz_mm=None):
    return Regions(Regions.numbered(len(names)).labels, tuple(names), xyz_mm)


def placed(xyz_mm):
    return named([f"ROI_{n + 1}" for n in range(len(xyz_mm))], np.array(xyz_mm, float))


def known(atlas):
    return KNOWN[KNOWN["atlas"] == atlas].reset_index(drop=True)


def truth_of(real_data, atlas):
    folder = real_data / "atlases"
    return majority_networks(folder / "yeo7.nii.gz", folder / f"{atlas}.nii.gz")


def test_cc200s_parcels_get_the_network_that_covers_most_of_them(real_data):
    centres, truth = truth_of(real_data, "cc200")
    by_atlas = described(Regions.numbered(200), atlas="cc200")["network"].to_numpy()
    assert len(truth) > 150
    assert np.mean(by_atlas[truth.index - 1] == truth) >= 0.98
    assert np.mean(locate(centres)["yeo7"].to_numpy() == truth) >= 0.9


def test_coordinates_alone_find_the_networks_of_other_atlases(real_data):
    centres, truth = truth_of(real_data, "aal116")
    assert np.mean(locate(centres)["yeo7"].to_numpy() == truth) >= 0.9


@pytest.mark.parametrize("scheme", ["yeo7", "yeo17"])
def test_coordinates_alone_find_the_networks_that_schaefer_gave(scheme):
    table = known("schaefer400")
    assert (locate(table[["x", "y", "z"]].to_numpy())[scheme] == table[scheme]).mean() > 0.92


def test_subcortex_and_cerebellum_are_told_from_cortex_as_seitzman_tells_them():
    spheres = datasets.fetch_coords_seitzman_2018()
    found = described(placed(spheres.rois.to_numpy()))["network"]
    theirs = pd.Series(spheres.regions)
    assert ((found == "Cerebellum") == (theirs == "cerebellum")).all()
    is_deep = ~theirs.str.match("cortex|cerebellum")
    assert ((found == "Subcortex") == is_deep).mean() > 0.99


def test_textbook_places_get_their_textbook_names():
    table = described(
        placed([(-38, -18, 58), (23, -4, -18), (0, -62, 40), (-30, -70, -40), (-10, -18, 8)])
    )
    assert table[["anatomy", "network"]].to_numpy().tolist() == [
        ["Left precentral gyrus (1)", "Somatomotor"],
        ["Right amygdala (2)", "Subcortex"],
        ["Precuneus (3)", "Default"],
        ["Left cerebellum (4)", "Cerebellum"],
        ["Left thalamus (5)", "Subcortex"],
    ]


@pytest.mark.parametrize("atlas", ATLAS_WORDS)
def test_an_atlas_is_found_by_its_names_in_any_order_by_its_places_and_when_named(atlas):
    table = known(atlas)
    by_name = described(named(table["name"][::-1]))
    by_place = described(placed(table[["x", "y", "z"]].to_numpy() + 0.5))
    by_user = described(Regions.numbered(len(table)), atlas=atlas)
    for found in (by_name[::-1], by_place, by_user):
        assert set(found["atlas"]) == {atlas}
        assert found["anatomy"].tolist() == table["title"].tolist()
        assert found["anatomy"].is_unique
        assert found["x"].notna().all()


@pytest.mark.parametrize(
    ("atlas", "pattern", "spelling"),
    [
        ("glasser360", "$", "_ROI"),
        ("glasser360", "^(.)_(.*)", r"\2_\1"),
        ("aal116", "Cerebelum", "Cerebellum"),
        ("harvard-oxford", "[; ]+", "_"),
    ],
)
def test_other_spellings_and_parts_of_an_atlas_are_recognised(atlas, pattern, spelling):
    part = known(atlas).tail(30)
    names = part["name"].str.replace(pattern, spelling, regex=True)
    assert described(named(names))["anatomy"].tolist() == part["title"].tolist()


def test_a_few_common_names_or_labels_are_not_taken_for_an_atlas():
    labels = ("10", "11", "12")
    for regions in (named(["Insula_L", "Insula_R", "Amygdala_L"]), Regions(labels, labels)):
        assert described(regions)["atlas"].isna().all()


def test_distinctive_labels_or_a_folders_name_give_an_atlas_away_but_a_count_does_not():
    codes = tuple(known("aal116")["label"])
    assert described(Regions(codes, codes))["anatomy"][0] == "Left precentral gyrus"
    assert described(Regions.numbered(200), "rois_cc200")["atlas"][0] == "cc200"
    assert described(Regions.numbered(200), "Schaefer200x17")["atlas"][0] == "schaefer200-17"
    for count, folder in ((200, "data"), (190, "cc200"), (200, "schaefer200"), (111, "data")):
        table = described(Regions.numbered(count), folder)
        assert table[["atlas", "network", "x"]].isna().all(axis=None)
        assert (table["anatomy"] == table["region"]).all()


def test_schaefers_names_give_networks_but_no_places_unless_the_set_is_whole():
    names = [*known("schaefer400")["name"], "7Networks_RH_Vis_99"]
    table = described(named(names))
    assert table["network"].tolist() == [*known("schaefer400")["yeo7"], "Visual"]
    assert table["x"].isna().all()
    with pytest.raises(InputError, match="needs to know where"):
        described(named(names), networks="yeo17")
    joined = described(named([*known("schaefer100")["name"].str[10:], "LH-Pu", "RH-Pu"]))
    assert joined["x"].notna().sum() == 100
    assert joined["network"].tolist()[-2:] == ["Unassigned"] * 2


def test_the_users_own_names_and_networks_are_kept_unless_others_are_asked_for():
    regions = REGION_SETS["tom-pain-12"]
    table = described(regions)
    assert tuple(table["anatomy"]) == regions.names
    assert tuple(table["network"]) == regions.networks
    assert described(regions, networks="yeo7")["network"][0] == "Default"
    assert described(regions, networks="yeo17")["network"][0] == "Default A"


def test_places_that_cannot_be_trusted_are_not_used():
    centres = known("power264")[["x", "y", "z"]].to_numpy()[:200]
    for xyz_mm, code in (
        (centres / 2 + [45, 63, 36], "not_mni"),
        (known("basc064")[["x", "y", "z"]].to_numpy()[::-1], "bilateral_parcels"),
    ):
        ledger = Ledger()
        table = described(placed(xyz_mm), ledger=ledger)
        assert ledger.has(code)
        assert table["structure"].isna().mean() > 0.8


def test_a_region_outside_the_brain_is_unassigned_and_recorded():
    ledger = Ledger()
    table = described(placed([*REGION_SETS["tom-6"].xyz_mm, (90, 90, 90)]), ledger=ledger)
    assert table["network"].iloc[-1] == "Unassigned"
    assert ledger.table()[["region", "code"]].to_numpy().tolist() == [["ROI_7", "no_network"]]


def test_an_atlas_or_grouping_that_does_not_fit_is_refused():
    elsewhere = placed(known("schaefer200")[["x", "y", "z"]].to_numpy())
    for regions, options, message in (
        (Regions.numbered(190), {"atlas": "cc200"}, "has 200 regions: it has 190"),
        (elsewhere, {"atlas": "cc200"}, "another atlas or another order"),
        (elsewhere, {"atlas": "shen"}, "Did you mean 'shen268'"),
        (elsewhere, {"networks": "given"}, "needs a network column"),
    ):
        with pytest.raises(InputError, match=message):
            described(regions, **options)


def test_yeos_networks_come_in_their_usual_order_and_others_as_given():
    assert in_order(["Cerebellum", "Default", "Visual"]) == ["Visual", "Default", "Cerebellum"]
    assert in_order(["ToM", "Cerebellum", "Default"]) == ["ToM", "Default", "Cerebellum"]
