"""Downloads, from a server on this machine and from a filled nilearn cache."""

import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from mindprint.errors import InputError
from mindprint.extract.region_sources import load_sources
from mindprint.read.cohort import load
from mindprint.read.events import read_events
from mindprint.read.files import Reading
from mindprint.workflows.fetch import fetch
from tests.extract.simulated_fmriprep import SHAPE, SPACE, save_image, write_run
from tests.read.folders import first_run, series, write

pytestmark = pytest.mark.filterwarnings("ignore")
FILE_IDS = ("Pitt_0050003", "CMU_b_0050643", "KKI_0050772", "no_filename", "NYU_0050952")


def slabs(labels):
    return np.resize(np.array(labels, dtype=np.int16), SHAPE)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty nilearn data folder, and no way to look up any other machine."""
    resolve = socket.getaddrinfo

    def local_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("NILEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("NILEARN_SHARED_DATA", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def server(tmp_path):
    """Serves tmp_path/site, and hangs up halfway through any file whose name is in `broken`."""

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            content = source.read()
            cut = any(name in self.path for name in host.broken)
            host.requests.append(self.path)
            target.write(content[: len(content) // 2] if cut else content)

        def log_message(self, *_):
            pass

    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site"))
    host.broken, host.requests, host.url = [], [], f"http://127.0.0.1:{host.server_port}"
    threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
    yield host
    host.shutdown()
    host.server_close()


def publish_abide(site):
    raters = ["qc_rater_1", *(f"qc_{kind}_rater_{n}" for kind in ("anat", "func") for n in (2, 3))]
    measures = "func_mean_fd DSM_IV_TR ADOS_MODULE ADOS_TOTAL ADOS_SOCIAL ADOS_COMM AGE_AT_SCAN"
    table = pd.DataFrame({"FILE_ID": FILE_IDS, "SUB_ID": [50003, 50643, 50772, 50800, 50952]})
    table = table.assign(DX_GROUP=[1, 2, 1, 1, 2], SEX=1, SITE_ID="X", FIQ=[-9999, 99, 99, 99, 99])
    table[[*measures.split(), "ADOS_STEREO_BEHAV", "ADOS_GOTHAM_SEVERITY"]] = 1
    table[raters] = "OK"
    table.loc[4, "qc_rater_1"] = "fail"
    write(site / "Phenotypic_V1_0b_preprocessed1.csv", table.to_csv())
    write(
        site / "Resources" / "ho_labels.csv",
        "# Harvard-Oxford\n10,Left Thalamus\n11,Left Caudate\n",
    )
    outputs = site / "Outputs" / "cpac" / "nofilt_noglobal"
    for atlas, labels in (("cc200", [1, 2, 3, 4]), ("ho", [10, 11, 12, 3455])):
        save_image(slabs(labels), site / "Resources" / f"{atlas}_roi_atlas.nii.gz")
        for seed, person in enumerate(FILE_IDS[:3]):
            frame = pd.DataFrame(series(seed), columns=[f"#{label}" for label in labels])
            write(outputs / f"rois_{atlas}" / f"{person}_rois_{atlas}.1D", frame)
    (outputs / "func_preproc").mkdir()
    for seed, person in enumerate(FILE_IDS[:3]):
        image = write_run(site / "scratch", seed=seed, volumes=12, extension=".nii.gz").bold
        image.rename(outputs / "func_preproc" / f"{person}_func_preproc.nii.gz")


def test_abide_survives_broken_transfers(server, tmp_path):
    publish_abide(tmp_path / "site")
    out = tmp_path / "abide"
    for server.broken in (["KKI_0050772_rois_cc200"], ["ho_roi_atlas"]):
        with pytest.raises(InputError, match="run the command again"):
            fetch("abide", out, mirror=server.url)
        assert not (out / "participants.tsv").exists()
    server.broken = []
    fetched = fetch("abide", out, images=True, mirror=server.url)
    assert sum("Pitt_0050003_rois_cc200" in path for path in server.requests) == 1
    assert {folder.name: n for folder, n in fetched.folders.items()} == {
        "cc200": 3,
        "ho": 3,
        "tom-dmn-16": 3,
    }
    cohort = load(list(fetched.folders), [out / "participants.tsv"])
    assert list(cohort.ids) == ["sub-0050003", "sub-0050643", "sub-0050772"]
    assert cohort.column("diagnosis").tolist() == ["autism", "control", "autism"]
    assert cohort.column("tr").tolist() == [1.5, 1.5, 2.5]
    assert cohort.column("fiq").isna().tolist() == [True, False, False]
    assert cohort.parcellations[1].regions.names[::3] == ("Left Thalamus", "HO_3455")
    np.testing.assert_equal(first_run(cohort, 2).values, series(2))
    assert set(fetch("abide", tmp_path / "two", people=2, mirror=server.url).folders.values()) == {
        2
    }


def test_a_folder_of_someone_elses_is_left_alone(server, tmp_path):
    table = write(tmp_path / "out" / "participants.tsv", "mine")
    with pytest.raises(InputError, match="not written by mindprint"):
        fetch("abide", table.parent, mirror=server.url)
    assert (table.read_text(), server.requests) == ("mine", [])


def test_pixar_gains_its_labels_events_and_spheres(server, cache, tmp_path):
    ids, images = ["sub-pixar001", "sub-pixar123"], cache / "development_fmri"
    table = pd.DataFrame({"participant_id": ids, "Child_Adult": ["child", "adult"]})
    table[["Age", "AgeGroup", "Gender", "Handedness"]] = 4
    write(images / "participants.tsv", table)
    write(tmp_path / "site" / "participants.tsv", table.assign(FB_Group=["pass", None]))
    for seed, person in enumerate(ids):
        files = write_run(tmp_path / "scratch", seed=seed, volumes=40, extension=".nii.gz")
        files.bold.rename(images / f"{person}_task-pixar_space-{SPACE}_desc-preproc_bold.nii.gz")
        files.confounds.rename(images / f"{person}_task-pixar_desc-confounds_regressors.tsv")
    save_image(slabs([2001, 2002]), cache / "aal_SPM12/aal/atlas/AAL.nii")
    labels = "".join(
        f"<label><index>{n}</index><name>Part_{n}</name></label>" for n in (2001, 2002)
    )
    write(cache / "aal_SPM12/aal/atlas/AAL.xml", f"<atlas>{labels}</atlas>")
    basc = "template_cambridge_basc_multiscale"
    name = f"basc_multiscale_2015/{basc}_nii_sym/{basc}_sym_scale064.nii.gz"
    save_image(slabs(range(1, 65)), cache / name)
    out = tmp_path / "pixar"
    fetched = fetch("pixar", out, mirror=server.url)
    cohort = load(list(fetched.folders), [out / "participants.tsv", out / "motion.tsv"])
    sizes = {p.name: len(p.regions) for p in cohort.parcellations}
    assert sizes == {"aal116": 2, "basc064": 64, "tom-pain-12": 12}
    assert cohort.column("FB_Group").dropna().to_dict() == {"sub-pixar001": "pass"}
    assert cohort.column("mean_fd").between(0.1, 0.3).all()
    assert (first_run(cohort).tr_s, len(read_events(out / "events.tsv", cohort).table)) == (2, 10)


def test_atlases_by_name_carry_their_names_and_networks(cache):
    stem = cache / "schaefer_2018" / "Schaefer2018_100Parcels_7Networks_order"
    save_image(slabs([1, 2]), stem.with_name(stem.name + "_FSLMNI152_2mm.nii.gz"))
    lines = "1\t7Networks_LH_Vis_1\t1\t2\t3\t0\n2\t7Networks_RH_Default_PFC_1\t1\t2\t4\t0\n"
    write(stem.with_suffix(".txt"), lines)
    fsl = cache / "fsl" / "data" / "atlases"
    save_image(slabs([1, 2]), fsl / "HarvardOxford/HarvardOxford-cortl-maxprob-thr25-2mm.nii.gz")
    labels = '<a><label index="0">Left Pole</label><label index="1">Right Pole</label></a>'
    write(fsl / "HarvardOxford-Cortical-Lateralized.xml", labels)
    schaefer, oxford = load_sources(["Schaefer100", "harvard-oxford"], 10, None, Reading())
    assert schaefer.regions.names == ("LH_Vis_1", "RH_Default_PFC_1")
    assert schaefer.regions.networks == ("Vis", "Default")
    assert (oxford.name, oxford.regions.names) == ("harvardoxford", ("Left Pole", "Right Pole"))
