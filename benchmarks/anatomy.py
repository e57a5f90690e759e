"""How often regions get the right network, and the test of networks the right answer.

python -m benchmarks.anatomy [LABEL_IMAGE...]    any further parcellations to check
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import image

import mindprint
from benchmarks.harness import DATA
from mindprint.cohort.roles import Roles
from mindprint.datasets.anatomy import anatomy_table
from mindprint.datasets.landmarks import locate
from mindprint.datasets.yeo import YEO7
from mindprint.evaluate.targets import Target
from mindprint.explain.feature_index import FeatureIndex
from mindprint.explain.networks import NetworkIndex, Outcomes, network_patterns
from mindprint.features.connectivity import fisher_z, pearson, standardise
from mindprint.features.covariates import design_matrix
from mindprint.features.layout import Block
from mindprint.samples.samples import SampleInfo

PLANTED_DRAWS = 20
NULL_DRAWS = 200
SIGNAL = 0.3


def majority_networks(yeo7: Path, atlas: Path) -> tuple[np.ndarray, pd.Series]:
    """The centre and the commonest network of each parcel that lies mostly in Yeo's cortex."""
    yeo = nib.load(yeo7)
    labels = image.resample_to_img(atlas, yeo, "nearest").get_fdata().round().astype(int)
    networks = np.asarray(yeo.dataobj, int)[labels > 0]
    voxels = pd.DataFrame(np.argwhere(labels > 0)).assign(network=networks)
    parcels = voxels.groupby(labels[labels > 0])
    commonest = parcels["network"].agg(lambda n: n[n > 0].mode()[0] if (n > 0).mean() > 0.5 else 0)
    centres = nib.affines.apply_affine(yeo.affine, parcels[[0, 1, 2]].mean()[commonest > 0])
    return centres, commonest[commonest > 0].map(dict(enumerate(YEO7.values(), 1)))


def assignments(further: list[str]) -> Iterator[str]:
    folder = DATA / "atlases"
    for path in [*(folder / f"{name}.nii.gz" for name in ("cc200", "aal116", "ho")), *further]:
        centres, truth = majority_networks(folder / "yeo7.nii.gz", Path(path))
        share = np.mean(locate(centres)["yeo7"].to_numpy() == truth)
        yield f"{Path(path).name}: {share:.0%} of {len(truth)} cortical parcels, by centre alone"


def tests() -> Iterator[str]:
    """A common signal is added to some regions' series, in a random half of ABIDE."""
    folder = DATA / "abide"
    cohort = mindprint.load(folder / "cc200", participants=folder / "participants.tsv")
    anatomy = anatomy_table(cohort.regions, cohort.ledger)
    index = NetworkIndex(FeatureIndex((Block("fc", "cc200", 200),), cohort.regions), anatomy)
    series = [standardise(run.values) for (run,) in cohort.parcellations[0].runs]
    info = SampleInfo.of(cohort, Roles(site="site", covariates=("age", "sex", "mean_fd")))
    design = design_matrix(info.confounds, flexible=True)
    rng = np.random.default_rng(0)

    def edges(regions: np.ndarray) -> np.ndarray:
        planted = (one + SIGNAL * rng.normal(size=(len(one), 1)) * regions for one in series)
        return np.array([fisher_z(pearson(one)) for one in planted], np.float32)

    def passing(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        table = network_patterns(
            X.__getitem__, index, Outcomes.of(Target("y", y * 1.0), info, 1000, 0)
        )
        return table.loc[table["p_value"] <= 0.05, ["network_a", "network_b"]]

    def draws(planted: np.ndarray) -> Iterator[pd.DataFrame]:
        for _ in range(PLANTED_DRAWS):
            y = rng.permutation(len(plain)) % 2
            yield passing(np.where(y[:, None], planted, plain), y)

    plain = edges(np.zeros(200))
    for network in index.names:
        own = (anatomy["network"] == network).to_numpy()
        ends = [(table == network).sum(axis=1) for table in draws(edges(own))]
        within, beside, elsewhere = (sum((one == n).any() for one in ends) for n in (2, 1, 0))
        yield (
            f"{network}, of {PLANTED_DRAWS} draws: found in {within}, with another network in "
            f"{beside}, elsewhere in {elsewhere}"
        )
    named = sum(len(table) > 0 for table in draws(edges(np.ones(200))))
    yield f"Every region: a network is named in {named} of {PLANTED_DRAWS} draws"
    standard = design / np.maximum(design.std(axis=0), 1e-9) / design.shape[1] ** 0.5
    nulls = (
        rng.normal(size=len(plain)) + standard @ rng.normal(size=design.shape[1])
        for _ in range(NULL_DRAWS)
    )
    named = sum(len(passing(plain, y)) > 0 for y in nulls)
    yield f"A target of covariates and noise: a network is named in {named} of {NULL_DRAWS} draws"


if __name__ == "__main__":
    for line in (*assignments(sys.argv[1:]), *tests()):
        print(line)
