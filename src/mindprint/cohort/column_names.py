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


_FEW_VALUES = 8
_LABELLING = "id ids code name label number num no nr key index"
_OCCASIONS = "at scan scanning mri fmri imaging visit session ses baseline bl interview instance"
_PATTERNS: dict[Topic, re.Pattern[str]] = {
    "site": _any_of(
        "sites? site.id site.name site.code (scan|study|imaging).site centre center centre.id "
        "center.id scanners? scanner.id hospital institution scan.location device.serial.number "
        "manufacturers? vendor dataset data.set batch ^study$ ^study.id$ ^location$ ^clinic$ "
        "site.key institute ^lab$ ^lab.id$ station.name"
    ),
    "family": _only(
        "family fam fid pedigree kinship twin.pair pair sibship household mother father "
        "(sibling|sib|twin|mom).id",
        f"{_LABELLING} rel twin sibling",
    ),
    "person": _only(
        "subject subj sub participant person patient individual child volunteer guid eid rid pid "
        "ptid iid id",
        f"{_LABELLING} src original orig real true unique study bids ndar",
    ),
    "age": _only(
        "age",
        f"{_OCCASIONS} in of years? yrs? y months? mos? m days weeks when attended assessment "
        "centre subject participant patient child pt demo current chronological group range "
        "band bin decimal calc",
    ),
    "sex": _only(
        "sex gender male female m.f",
        f"{_OCCASIONS} is birth assigned biological bio genetic reported self subject "
        "participant patient child pt demo v m f code",
    ),
    "motion": _any_of(
        "fd (mean|avg|m).fd fd.(mean|avg) framewise.displacement (mean|head).motion motion "
        "movement rmsd (mean|rel|relative).rms rel.mean.rms.motion "
        "(mean|rel|relative).(disp|displacement) mot.mean mcflirt"
    ),
}
_OF_SOMETHING_ELSE = _any_of(
    "lesion tumou?r injury stroke pain stimulation injection biopsy onset birth mass frequency "
    "score task accuracy perception sickness disorder coherence eye naming verb noise date age "
    "time(?!.points) days? stays? admissions? duration count size total scale anxiety depression "
    "performance distance order biological"
)
# Names that only hold a topic's word, as in Basic_Demos.Age. They serve where no better one does.
_MENTIONS: dict[Topic, re.Pattern[str]] = {
    "age": _any_of("age"),
    "sex": _any_of("sex gender"),
    "family": _any_of("(family|fam).id id.(family|fam)"),
}
_OF_ANOTHER_TIME_OR_PERSON = _any_of(
    "of onset began start(ed)? first(?!.(scan|mri|visit)) 1.st use diagnos\\w+ dx death injury "
    "stroke surgery menarche gestation(al)? brain bone mental equivalent equiv predicted gap adj "
    "adjusted corrected norm(ed)? standard(ised|ized)? scores? percentile diff(erence)? "
    "mother father maternal paternal parents? caregiver partner spouse sibling twin "
    "identity orientation role hormones? drive dysphoria abuse interest"
)
# Where such a column has only a few numbers, they may count or classify: `household` is a size.
_MAY_BE_A_TRAIT = re.compile("household|mother|father|child|patient")
# Of several columns on one topic, these are the ones to take.
_PREFERRED: dict[Topic, re.Pattern[str]] = {
    "site": re.compile(r"site|cent(re|er)"),
    "age": re.compile(r"scan|mri|^age$"),
    "motion": re.compile(r"mean|avg|average"),
    "family": re.compile(r"fam"),
}
_DISPLACEMENT = re.compile(r"^(?!.*(max|num|perc|pct|std|sd)).*(fd|framewise)")
_CATEGORY_WORDS = (
    "dx dx.group diagnosis diagnoses diagnostic diag disease disorder group grp class category "
    "type subtype cluster condition status state arm cohort label treatment drug race ethnicity "
    "ethnic genotype apoe coil protocol sequence language country dsm icd"
)
_CATEGORY = _any_of(_CATEGORY_WORDS)
_ONLY_A_CATEGORY = _only(
    _CATEGORY_WORDS, "id code primary main clinical subject patient dx diagnostic"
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
_PROTOCOL = _any_of(
    "eyes?.(status|open|closed) ^eyes$ protocol software pipeline ^tr$ repetition.time recon.vrs "
    "multiband phase.encoding coil field.strength"
)
_DIAGNOSIS = _any_of("dx diag diagnosis diagnostic disease disorder patient")
_CONTROLS = _any_of(
    "controls? ctrls? ctl ctr cnt con hcs? hv healthy td tdc tds tc nc cn nt nl normal typical "
    "typically neurotypical comparison unaffected typ norm nor cu unimpaired ^co?$"
)
_ABSENCE = _any_of(
    "non\\w* not no never without none negative neg absent false placebo sham baseline rest 0"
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

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        # Bands of age would leave some of its effect to be credited to the brain.
        is_coarse = topic in ("age", "motion") and (
            not pd.api.types.is_numeric_dtype(table[name]) or table[name].nunique() <= _FEW_VALUES
        )
        is_usual = preferred is not None and bool(preferred.search(words_of(name)))
        return topic_of(name) is None, is_coarse, not is_usual, len(words_of(name).split())

    names = (name for name in table.columns if (topic_of(name) or _mentioned(name)) == topic)
    return sorted((name for name in names if not _is_a_trait(table[name])), key=rank)


def _mentioned(name: object) -> Topic | None:
    words = words_of(name)
    if _OF_ANOTHER_TIME_OR_PERSON.search(words):
        return None
    return next((topic for topic, pattern in _MENTIONS.items() if pattern.search(words)), None)


def _is_a_trait(column: pd.Series) -> bool:
    may_be_one = _MAY_BE_A_TRAIT.fullmatch(words_of(column.name))
    return bool(may_be_one) and column.nunique() <= _FEW_VALUES


def column_about(table: pd.DataFrame, topic: Topic) -> str | None:
    return next(iter(columns_about(table, topic)), None)


def displacement_column(table: pd.DataFrame) -> str | None:
    """The column of mean framewise displacement; other measures of motion have other units."""
    names = columns_about(table, "motion")
    return next((name for name in names if _DISPLACEMENT.search(words_of(name))), None)


def names_a_category(name: object, n_values: int) -> bool:
    """With many values the name must say nothing else: `state_anxiety` is an amount."""
    pattern = _CATEGORY if n_values <= _FEW_VALUES else _ONLY_A_CATEGORY
    is_category = topic_of(name) in ("site", "sex") or pattern.search(words_of(name))
    return bool(is_category) and not names_a_quantity(name)


def names_a_quantity(name: object) -> bool:
    return topic_of(name) != "site" and bool(_QUANTITY.search(words_of(name)))


def names_a_nuisance(name: object) -> bool:
    """Whether the column is about the person's age or sex, or about how they were scanned."""
    is_known = (topic_of(name) or _mentioned(name)) is not None
    return is_known or bool(_ACQUISITION.search(words_of(name)))


def names_a_protocol(name: object) -> bool:
    """Whether the column is about settings that change connectivity as a site does."""
    return bool(_PROTOCOL.search(words_of(name)))


def names_a_diagnosis(column: pd.Series) -> bool:
    """By the column's name, or by one of a few labels being that of controls."""
    labels = column.dropna().unique()
    has_controls = any(_CONTROLS.search(words_of(label)) for label in labels[:_FEW_VALUES])
    is_diagnosis = has_controls or _DIAGNOSIS.search(words_of(column.name))
    return len(labels) <= _FEW_VALUES and bool(is_diagnosis)


def names_a_symptom(name: object) -> bool:
    return bool(_SYMPTOM.search(words_of(name))) and not names_a_nuisance(name)


def patient_likeness(label: str) -> int:
    """Negative for a label that names controls, positive for patients, and otherwise zero."""
    words = words_of(label)
    if _CONTROLS.search(words):
        return -2
    # As in "ADHD, not medicated", which beside controls is still the patients.
    if _ABSENCE.search(words):
        return -1
    return 1 if _PATIENTS.search(words) else 0
