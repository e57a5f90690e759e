"""A known cohort, written as each pipeline and each kind of user writes it.

A writer returns `load`'s keywords, if it needs any. The cohort's table is at TABLE in the folder
unless the keywords name others.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import hdf5storage
import numpy as np
import pandas as pd
from nibabel import cifti2
from scipy.io import savemat

from tests.read.folders import cells, write

TABLE = "people.csv"
TR_S = 0.8
LAYOUTS = {}


@dataclass(frozen=True)
class Known:
    """`runs` is (person, run, time, region). The people are not in the order of their ids."""

    root: Path
    ids: list[str]
    runs: np.ndarray
    names: list[str]

    @classmethod
    def draw(cls, root, seed):
        rng = np.random.default_rng(seed)
        people, regions = rng.integers(6, 10), rng.integers(8, 12)
        mixing = np.eye(regions) + rng.normal(size=(regions, regions))
        runs = rng.normal(size=(people, 2, rng.integers(40, 60), regions)) @ mixing
        ids = [str(number) for number in 100000 + rng.choice(9000, people, replace=False)]
        names = [f"7Networks_{'LR'[n % 2]}H_Vis_{n // 2 + 1}" for n in range(regions)]
        return cls(root, ids, runs.round(5), names)

    @property
    def data(self):
        return self.root / "data"

    @property
    def r(self):
        return np.array([np.corrcoef(own[0].T) for own in self.runs])

    @property
    def z(self):
        return np.arctanh(np.where(np.eye(len(self.names)), 0, self.r))

    @property
    def table(self):
        return pd.DataFrame({"participant_id": self.ids, "place": range(len(self.ids))})

    def each_run(self, count=2):
        for person, own in zip(self.ids, self.runs, strict=True):
            for number in range(count):
                yield person, number + 1, own[number]

    def frame(self, values):
        return pd.DataFrame(values, columns=self.names)

    def at(self, name):
        (self.data / name).parent.mkdir(parents=True, exist_ok=True)
        return self.data / name


def layout(holds, labelled=False):
    """`holds` is the number of runs of series, or "r" for the first run's matrix."""

    def register(writer):
        LAYOUTS[writer.__name__] = writer, holds, labelled
        return writer

    return register


def ptseries(path, values, names, start_s=0):
    vertices = cifti2.BrainModelAxis.from_surface(np.arange(len(names)), len(names), "CortexLeft")
    parcels = cifti2.ParcelsAxis.from_brain_models(
        [(n, vertices[[i]]) for i, n in enumerate(names)]
    )
    clock = cifti2.SeriesAxis(start_s, TR_S, len(values))
    cifti2.Cifti2Image(values, (clock, parcels)).to_filename(path)


@layout(2, labelled=True)
def xcp_d_cifti_with_hashes(known):
    for person, number, values in known.each_run():
        stem = f"sub-{person}/func/sub-{person}_task-rest_run-{number}_hash-ab12+cd34"
        atlas = f"{stem}_space-fsLR_atlas-4S"
        hashed = known.frame(values).add_suffix("_hash-ab12+cd34")
        write(known.at(f"{atlas}_stat-mean_timeseries.tsv"), hashed)
        write(known.at(f"{atlas}_stat-mean_timeseries.tsv".replace(f"_run-{number}", "")), hashed)
        write(known.at(f"{atlas}_stat-pearsoncorrelation_relmat.tsv"), hashed.corr())
        write(known.at(f"{atlas}_stat-coverage_bold.tsv"), hashed[:1])
        ptseries(
            known.at(f"{atlas}_den-91k_stat-mean_timeseries.ptseries.nii"), values, known.names
        )
        column = {"framewise_displacement_hash-ab12+cd34": np.zeros(len(values))}
        for suffix in ("outliers", "motion", "design"):
            write(known.at(f"{stem}_{suffix}.tsv"), pd.DataFrame(column))


@layout("r", labelled=True)
def xcp_d_matrices(known):
    for person, r in zip(known.ids, known.r, strict=True):
        table = known.frame(r).add_suffix("_hash-ab").set_axis(known.names).rename_axis("Node")
        name = f"sub-{person}_task-rest_seg-4S_stat-pearsoncorrelation_relmat.tsv"
        table.to_csv(known.at(name), sep="\t")


@layout(2)
def giga_connectome(known):
    for person, number, values in known.each_run():
        stem = f"sub-{person}/ses-{number}/func/sub-{person}_ses-{number}_task-rest"
        write(known.at(f"{stem}_seg-MIST_desc-denoiseSimple_timeseries.tsv"), pd.DataFrame(values))
        write(
            known.at(f"{stem}_desc-denoiseSimple_timeseries.json"),
            json.dumps({"SamplingFrequency": 1 / TR_S}),
        )


@layout(1)
def c_pac(known):
    header = ",".join(f"Mean_{n + 1}  " for n in range(len(known.names)))
    for person, _, values in known.each_run(1):
        stem = f"sub-{person}/ses-1/func/sub-{person}_ses-1_task-rest"
        path = known.at(f"{stem}_atlas-AAL_reg-36P_desc-Mean_timeseries.1D")
        np.savetxt(path, values, "%f", ",", header=header, comments="#")
        write(known.at(f"{stem}_reg-36P_desc-xcp_quality.tsv"), "sub\tmeanFD\n1\t0.2\n")
        for side in ("desc-FDPower_motion.1D", "dvars.1D", "censor-indices.txt"):
            write(known.at(f"{stem}_{side}"), np.full(len(values), 0.1))
        write(known.at(f"{stem}_desc-confounds_timeseries.1D"), values[:, :3])


@layout(2)
def athena(known):
    for person, number, values in known.each_run():
        for kind, own in (("sfnwmrda", values), ("snwmrda", -values)):
            table = pd.DataFrame(own, columns=[f"Mean_{n + 1}  " for n in range(own.shape[1])])
            table.insert(0, "Sub-brick", [f"{t}[?]" for t in range(len(own))])
            table.insert(0, "File", "scan.nii.gz")
            name = f"NYU/0{person}/{kind}0{person}_session_1_rest_{number}_cc200_TCs.1D"
            write(known.at(name), table)
    return {"select": "sfnwmrda"}


@layout(2, labelled=True)
def hcp(known):
    for person, number, values in known.each_run():
        for task, own in (("rfMRI_REST1", values), ("tfMRI_WM", -values)):
            run = f"{task}_{('LR', 'RL')[number - 1]}"
            name = f"{person}/MNINonLinear/Results/{run}/{run}_Atlas_hp2000_clean.ptseries.nii"
            ptseries(known.at(name), own, known.names)
    return {"task": "rest"}


@layout(2)
def dpabi(known):
    for person, number, values in known.each_run():
        folder = f"{('', 'S2_')[number - 1]}Results/ROISignals_FunImgARCWF"
        write(known.at(f"{folder}/ROISignals_Sub_{person}.txt"), values)
        write(known.at(f"{folder}/ROICorrelation_Sub_{person}.txt"), np.corrcoef(values.T))
        write(known.at(f"FunImgARCovs/ROISignals_Sub_{person}.txt"), values[:, :2])


@layout("r")
def dpabi_fisher_z(known):
    for person, r, z in zip(known.ids, known.r, known.z, strict=True):
        write(known.at(f"ROICorrelation_{person}.txt"), r / 2)
        write(known.at(f"ROICorrelation_FisherZ_{person}.txt"), np.where(z == 0, np.inf, z))
    return {"input": "z"}


def conn_variables(known, values, covariates=()):
    names = ["Grey Matter", "CSF", *known.names, *covariates]
    data = [values[:, :1], values[:, :3], *values.T[:, :, None], *[values[:, :1]] * len(covariates)]
    xyz = [np.ones((1, 3))] * (2 + len(known.names)) + [np.full((1, 3), np.nan)] * len(covariates)
    return {"names": cells(*names), "data": cells(*data), "xyz": cells(*xyz)}


def conn_project(known):
    for place, own in enumerate(known.runs, 1):
        sessions = np.repeat([1.0, 2.0], own.shape[1])[:, None]
        whole = conn_variables(known, np.vstack(own)) | {"data_sessions": sessions}
        savemat(known.at(f"ROI_Subject{place:03}_Condition000.mat"), whole)
        for number, name in ((1, "pre"), (2, "post")):
            part = conn_variables(known, np.vstack(own), ["heart_rate", "scrubbing"])
            part |= {
                "conditionname": name,
                "conditionweights": cells(*[1.0 * (sessions == number)] * 5),
            }
            savemat(known.at(f"ROI_Subject{place:03}_Condition{number:03}.mat"), part)
    table = known.table.assign(conn_subject=range(1, len(known.ids) + 1))
    write(known.root / TABLE, table.sort_values("participant_id"))


@layout(2, labelled=True)
def conn_sessions(known):
    conn_project(known)


@layout(1, labelled=True)
def conn_one_session(known):
    conn_project(known)
    return {"session": "1"}


@layout(1, labelled=True)
def conn_condition_by_name(known):
    conn_project(known)
    return {"task": "pre"}


@layout("r", labelled=True)
def conn_directed_stack(known):
    skew = np.triu(np.full(known.z.shape[1:], 0.2), 1)
    z = np.where(known.z == 0, np.nan, known.z + skew - skew.T)
    path = known.at("resultsROI_Condition001.mat")
    savemat(path, {"Z": np.moveaxis(z, 0, 2), "names": cells(*known.names)})
    table = known.table.assign(CONN=[f"Subject{n + 1:03}" for n in range(len(known.ids))])
    write(known.root / TABLE, table[::-1])
    return {"data": path}


def free_names(pattern, runs, **keywords):
    def writer(known):
        for person, number, values in known.each_run(runs):
            write(known.at(pattern.format(person=person, n=number, day=int(person) % 97)), values)
        return keywords

    LAYOUTS[pattern] = writer, runs, False


free_names("{person}_REST{n}_LR_schaefer200.txt", 2)
free_names("{person}_rest_{n}_aal116.txt", 2)
free_names("{person}_{n}.npy", 2)
free_names("{person}_nback_645ms.npy", 1)
free_names("ts_2mm_{person}_201903{day}.npy", 1)
free_names("site1/{person}/2mm/run{n}/power264.txt", 2)
free_names("{person}/20190{day}/ts.npy", 1)
free_names("b{n}x{person}y.npy", 2, names="b{run}x{participant}y")


@layout(1)
def two_tasks_by_word(known):
    for person, number, values in known.each_run():
        write(known.at(f"{person}_{('nback', 'gambling')[number - 1]}_glasser360.npy"), values)
    return {"task": "nback"}


def mat_files(variables, holds, **keywords):
    """As version 5 and as version 7.3."""

    def old(known):
        savemat(known.at("all.mat"), variables(known))
        return {"data": known.at("all.mat"), **keywords}

    def new(known):
        hdf5storage.savemat(str(known.at("all.mat")), variables(known), store_python_metadata=False)
        return {"data": known.at("all.mat"), **keywords}

    LAYOUTS[f"{variables.__name__}_v5"] = old, holds, False
    LAYOUTS[f"{variables.__name__}_v73"] = new, holds, False


def cell_array(known):
    return {"BOLD": cells(*known.runs[::-1, 0]).T, "subjects": cells(*known.ids[::-1])}


def people_by_runs(known):
    return {"BOLD": np.vstack([cells(*own) for own in known.runs])}


def struct(known):
    return {"study": {"fc": np.moveaxis(known.r, 0, 2), "scores": known.r[:, 0, :3]}}


def struct_array(known):
    people = np.empty((1, len(known.ids)), dtype=[("ts", object), ("id", object)])
    people["ts"] = cells(*known.runs[::-1, 0])
    people["id"] = cells(*known.ids[::-1])
    return {"people": people}


def two_stacks(known):
    return {"rest": np.moveaxis(known.z, 0, 2), "task": np.moveaxis(known.r / 2, 0, 2)}


def edges_by_people(known):
    return {"edges": known.r[:, *np.tril_indices(len(known.names), -1)].T}


mat_files(cell_array, 1)
mat_files(people_by_runs, 2)
mat_files(struct, "r")
mat_files(struct_array, 1)
mat_files(two_stacks, "r", variable="rest", input="z")
mat_files(edges_by_people, "r", triangle="lower", input="r")


def edge_table(heading, labelled, **saving):
    def writer(known):
        rows, columns = np.tril_indices(len(known.names), -1)
        order = np.random.default_rng(0).permutation(len(rows)) if not labelled else slice(None)
        rows, columns = rows[order], columns[order]
        pairs = zip(columns, rows, strict=True)
        headings = [heading.format(i=i, j=j, a=known.names[i], b=known.names[j]) for i, j in pairs]
        table = pd.DataFrame(known.z[:, rows, columns], columns=headings)
        table.insert(0, "age", 30)
        table.insert(0, "eid", known.ids)
        table[::-1].to_csv(known.at("edges.csv"), index=False, **saving)
        return {"data": known.at("edges.csv"), "input": "z"}

    LAYOUTS[f"edges as {heading}"] = writer, "r", labelled


edge_table("{i}throw_{j}thcolumn", False)
edge_table("({i}, {j})", False)
edge_table("{a}-{b}", True, sep="\t")
edge_table("{a}_{b}", True, sep=";", decimal=",")
edge_table("fc.{a} to {b}", True)


@layout("r")
def edges_as_an_array(known):
    path = write(known.at("edges.npy"), known.r[:, *np.triu_indices(len(known.names), 1)])
    return {"data": path, "input": "r"}


@layout("r")
def edges_as_nilearn_vectorises_them(known):
    from nilearn.connectome import sym_matrix_to_vec

    for person, r in zip(known.ids, known.r, strict=True):
        write(known.at(f"sub-{person}.npy"), sym_matrix_to_vec(r))


@layout("r")
def hcp_netmats(known):
    path = write(known.at("netmats1.txt"), 20 * known.z.reshape(len(known.ids), -1))
    ids = write(known.root / "subjectIDs.txt", "\n".join(known.ids))
    return {"data": path, "participants": [ids, write(known.root / TABLE, known.table[::-1])]}


@layout("r")
def uk_biobank(known):
    for person, z in zip(known.ids, known.z, strict=True):
        # MATLAB runs down the columns of the upper triangle.
        edges = z.ravel("F")[np.triu(np.ones_like(z), 1).ravel("F") == 1]
        write(known.at(f"{person}_25750_2_0.txt"), 10.6484 * edges[None])


def site_stacks(known, numbered):
    tables = []
    for site, part in (("A", slice(3)), ("B", slice(3, None))):
        write(known.at(f"{site}/fc.npy"), known.r[part])
        table = known.table[part]
        table = table.assign(participant_id=range(1, len(table) + 1)) if numbered else table
        tables.insert(0, write(known.at(f"{site}/people.csv"), table))
    return {"participants": tables}


@layout("r")
def sites_in_a_folder(known):
    return site_stacks(known, numbered=False)


@layout("r")
def sites_that_both_count_from_one(known):
    return site_stacks(known, numbered=True) | {"data": sorted(known.data.glob("*/fc.npy"))}


@layout("r", labelled=True)
def edges_before_ids_under_any_heading(known):
    pairs = np.triu_indices(len(known.names), 1)
    headings = [f"{known.names[i]}--{known.names[j]}" for i, j in zip(*pairs, strict=True)]
    table = pd.DataFrame(known.r[:, *pairs], columns=headings).assign(Proband=known.ids)
    return {"data": write(known.at("edges.tsv"), table[::-1]), "input": "r"}


@layout("r")
def edges_after_ids_without_a_header(known):
    edges = known.r[:, *np.triu_indices(len(known.names), 1)]
    rows = np.column_stack([np.array(known.ids, dtype=float), edges])
    return {"data": write(known.at("edges.txt"), rows[::-1]), "input": "r", "triangle": "upper"}
