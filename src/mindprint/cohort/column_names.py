"""What real cohorts call their columns, and their control groups."""

import re
from typing import Literal

import pandas as pd

Topic = Literal["site", "family", "person", "age", "sex", "motion"]


def _any_of(words: str) -> re.Pattern[str]:
    """Matches a name that has one of these words. A dot within a word is an optional space."""
    return re.compile(rf"\b({'|'.join(words.split()).replace('.', ' ?')})\b")


def _only(words: str, beside: str) -> re.Pattern[str]:
    """Matches a name that has one of `words`, and otherwise only those `beside`."""
    others = rf"(?:(?:{'|'.join(beside.split())}|\d+) ?)*"
    return re.compile(rf"^{others}({'|'.join(words.split()).replace('.', ' ?')}) ?{others}$")


_LABELLING = "id ids code name label number num no nr key index"
_OCCASIONS = "at scan scanning mri fmri imaging visit session ses baseline bl interview"
_PATTERNS: dict[Topic, re.Pattern[str]] = {
    "site": _any_of(
        "sites? site.id site.name site.code (scan|study|imaging).site centre center centre.id "
        "center.id scanners? scanner.id hospital institution scan.location device.serial.number "
        "manufacturer vendor dataset data.set batch ^study$ ^study.id$ ^location$ ^clinic$"
    ),
    "family": _only(
        "family fam fid pedigree kinship twin.pair pair sibship household mother father",
        f"{_LABELLING} rel twin sibling",
    ),
    "person": _only(
        "subject subj sub participant person patient individual child volunteer guid eid rid pid "
        "ptid iid id",
        f"{_LABELLING} src original orig real true unique study bids",
    ),
    "age": _only(
        "age",
        f"{_OCCASIONS} in of years? yrs? y months? mos? m days weeks when attended assessment "
        "centre subject participant patient child pt demo current chronological group range "
        "band bin decimal calc",
    ),
    "sex": _only(
        "sex gender male female",
        f"{_OCCASIONS} is birth assigned biological bio genetic reported self subject "
        "participant patient child pt demo v m f code",
    ),
    "motion": _any_of(
        "fd (mean|avg|m).fd fd.(mean|avg) framewise.displacement (mean|head).motion motion "
        "movement rmsd (mean|rel|relative).rms rel.mean.rms.motion"
    ),
}
_OF_SOMETHING_ELSE = _any_of(
    "lesion tumou?r injury stroke pain stimulation injection biopsy onset birth mass frequency "
    "score task accuracy perception sickness disorder coherence eye naming verb noise time date"
)
# Of several columns on one topic, these are the ones to take.
_PREFERRED: dict[Topic, re.Pattern[str]] = {
    "site": re.compile(r"site|cent(re|er)"),
    "age": re.compile(r"scan|mri|^age$"),
    "motion": re.compile(r"mean|avg|average"),
    "family": re.compile(r"fam"),
}
_DISPLACEMENT = re.compile(r"^(?!.*(max|num|perc|pct|std|sd)).*(fd|framewise)")
_CATEGORY = _any_of(
    "dx dx.group diagnosis diagnoses diagnostic diag disease disorder group grp class category "
    "type subtype cluster condition status state arm cohort label treatment drug race ethnicity "
    "ethnic genotype apoe coil protocol sequence language country dsm"
)
_QUANTITY = _any_of(
    "score scores total sum summary composite severity rating scale count number n num age years "
    "level stage grade dose iq index rank order duration size"
)
_SYMPTOM = _any_of(
    "score scores total severity symptoms? scale composite rating ados adi srs scq panss bprs "
    "hamd bdi mmse moca cdr updrs cbcl vineland dsm diagnosis dx iq [fvp]iq fsiq"
)
_ACQUISITION = _any_of(
    "coil tr te protocol sequence voxel slice software version field tesla eyes? date wave phase "
    "batch operator room run volumes? quality qc snr tsnr dvars outliers? censored pipeline"
)
_CONTROLS = _any_of(
    "controls? ctrls? ctl ctr cnt con hcs? hv healthy td tdc tds tc nc cn nt nl normal typical "
    "typically neurotypical comparison unaffected non\\w* not no never without none negative neg "
    "absent false placebo sham baseline rest 0"
)
_PATIENTS = _any_of(
    "patients? pt pat cases? affected clinical disorder disease yes true positive pos autism "
    "autistic asd adhd schizophrenia schz scz sz psychosis fep mdd depression depressed bipolar "
    "bd ocd ptsd anxiety ad mci dementia pd tbi stroke epilepsy ms"
)


def words_of(name: object) -> str:
    """A name as lower-case words: "func_meanFD2" is "func mean fd 2"."""
    words = re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+|[^\W\d_]+", str(name))
    return " ".join(words).casefold()


def topic_of(name: object) -> Topic | None:
    words = words_of(name)
    for topic in ("age", "sex", "family", "person", "site", "motion"):
        is_broad = topic in ("site", "motion")
        if _PATTERNS[topic].search(words) and not (is_broad and _OF_SOMETHING_ELSE.search(words)):
            return topic
    return None


def columns_about(table: pd.DataFrame, topic: Topic) -> list[str]:
    """The table's columns on a topic, the likeliest first."""
    preferred = _PREFERRED.get(topic)

    def rank(name: str) -> tuple[bool, bool, int]:
        is_coarse = topic in ("age", "motion") and not pd.api.types.is_numeric_dtype(table[name])
        is_usual = preferred is not None and bool(preferred.search(words_of(name)))
        return is_coarse, not is_usual, len(words_of(name).split())

    return sorted((name for name in table.columns if topic_of(name) == topic), key=rank)


def column_about(table: pd.DataFrame, topic: Topic) -> str | None:
    return next(iter(columns_about(table, topic)), None)


def displacement_column(table: pd.DataFrame) -> str | None:
    """The column of mean framewise displacement; other measures of motion have other units."""
    names = columns_about(table, "motion")
    return next((name for name in names if _DISPLACEMENT.search(words_of(name))), None)


def names_a_category(name: object) -> bool:
    is_category = topic_of(name) in ("site", "sex") or _CATEGORY.search(words_of(name))
    return bool(is_category) and not names_a_quantity(name)


def names_a_quantity(name: object) -> bool:
    return topic_of(name) != "site" and bool(_QUANTITY.search(words_of(name)))


def names_a_nuisance(name: object) -> bool:
    """Whether the column is about the person's age or sex, or about how they were scanned."""
    return topic_of(name) is not None or bool(_ACQUISITION.search(words_of(name)))


def names_a_symptom(name: object) -> bool:
    return bool(_SYMPTOM.search(words_of(name))) and not names_a_nuisance(name)


def patient_likeness(label: str) -> int:
    """Negative for a label that names controls, positive for patients, and otherwise zero."""
    words = words_of(label)
    if _CONTROLS.search(words):
        return -1
    return 1 if _PATIENTS.search(words) else 0
