"""Sites, relatives, covariates and codes are found in a table without being named."""

import numpy as np
import pandas as pd
import pytest

import mindprint
from mindprint import InputError
from mindprint.cohort.codes import with_gaps
from mindprint.cohort.column_names import topic_of
from mindprint.cohort.roles import Roles
from mindprint.evaluate.targets import class_target, find_target
from mindprint.samples.finding_roles import find_roles
from tests.cohorts import with_columns

RNG = np.random.default_rng(0)
BARE = mindprint.Cohort.from_arrays(RNG.normal(size=(60, 20, 4)))
DX = np.arange(60) % 2
AGE = RNG.uniform(8, 30, 60).round(1)
NAMES = {
    "site": "site;SITE_ID;site_id_l;Scanlog: Scanner;ScannerID;imaging centre;Scan_Location;"
    "mri_info_deviceserialnumber;Study Site;center;siteid;SITEKEY;StationName;lab",
    "family": "family;Family_ID;rel_family_id;FamID;FID;twin_pair;pedigree;familyid;"
    "sibling_id;twin_id",
    "person": "subject;SubjectID;src_subject_id;subjectkey;PTID;RID;person;subj",
    "age": "age;AGE_AT_SCAN ;interview_age;Age_in_Yrs;ageAtScan;age (years);age_months;AGE;"
    "Age when attended assessment centre | Instance 2",
    "sex": "sex;Gender;PTGENDER;is_male;sex_at_birth;demo_sex_v2;Sex (M/F);M/F",
    "motion": "mean_fd;func_mean_fd;meanFD;FD_mean;mean FD_Power;rsfmri_meanmotion;"
    "Movement_RelativeRMS_mean;mean_framewise_displacement;fd;mean_rel_disp;"
    "Mean rfMRI head motion averaged across space and time points",
    None: "lesion_site;age_of_onset;PicSeq_AgeAdj;family_history;family_income;maternal_age;"
    "language;average;image;stage;brain_age_gap;sexual_orientation;percentage;diagnosis;"
    "hospital_days;scanner_anxiety;biological_motion;siblings",
}


def roles_of(target="dx", asked=None, **columns):
    cohort = with_columns(BARE, **{"dx": DX} | columns)
    return find_roles(cohort, asked or Roles(), [target])


@pytest.mark.parametrize("topic", NAMES)
def test_real_cohorts_names_are_understood(topic):
    names = NAMES[topic].split(";")
    assert {name: topic_of(name) for name in names} == dict.fromkeys(names, topic)


@pytest.mark.parametrize(
    ("name", "is_used"),
    [
        *((name, True) for name in ("Basic_Demos.Age", "ab_g_dyn__visit_age", "age_at_consent")),
        *((name, True) for name in ("age_at_first_scan_years", "Gender_ 1=female_2=male")),
        *((name, False) for name in ("age_of_onset", "PicSeq_AgeAdj", "SSAGA_TB_Age_1st_Cig")),
        *((name, False) for name in ("maternal_age", "brain_age_gap", "gender_identity")),
    ],
)
def test_a_name_that_only_mentions_age_or_sex_serves_unless_it_is_about_another(name, is_used):
    assert roles_of(**{name: AGE})[1].covariates == ((name,) if is_used else ())
    assert roles_of(name, **{name: AGE})[1].covariates == ()


def test_the_finest_age_is_used_however_it_is_written():
    assert roles_of(age_group=1 * (AGE > 18), age_years=AGE)[1].covariates == ("age_years",)
    cohort, roles = roles_of(age=[f"{int(age):03}Y" for age in AGE])
    assert roles.covariates == ("age",)
    assert list(cohort.numbers("age")) == list(AGE.astype(int))


def test_ids_that_restart_at_each_site_are_not_one_person():
    columns = {"site": np.arange(60) // 20, "subject": np.arange(60) % 20 // 2}
    cohort, _ = roles_of(sex=np.repeat(RNG.choice(["M", "F"], 30), 2), **columns)
    assert len(set(cohort.units())) == 30
    travellers, _ = roles_of(sex=columns["subject"] % 2, **columns)
    assert len(set(travellers.units())) == 10


def test_large_families_among_unrelated_people_stay_together():
    family = np.concatenate([np.repeat([1, 2], 15), np.arange(3, 33)])
    cohort, roles = roles_of(family=family)
    assert len(set(cohort.units(roles.family))) == 2 + 30


def test_a_count_is_no_family():
    assert roles_of(household=np.arange(60) % 6, patient=np.arange(60) % 4)[1] == Roles()


def test_an_age_that_follows_a_diagnosis_closely_is_a_confound_and_no_copy():
    assert roles_of(dx=1 * (AGE > 18), age=AGE)[1].covariates == ("age",)


def test_a_score_is_a_copy_of_age_only_if_it_holds_little_else():
    noise = np.random.default_rng(1).normal(size=60) * AGE.std()
    assert roles_of("y", y=AGE + 0.5 * noise, age=AGE)[1].covariates == ("age",)
    assert roles_of("y", y=AGE + 0.2 * noise, age=AGE)[1].covariates == ()


def test_nine_years_is_an_age():
    assert with_gaps(with_columns(BARE, age=[4, 5, 9] * 20)).column("age").notna().all()


def test_a_score_is_not_made_classes_by_one_word_of_its_name():
    scores = np.arange(60) % 20
    names = ("state_anxiety", "cbcl_scr_dsm5_adhd_t", "category_fluency", "treatment_response")
    cohort = with_columns(BARE, **dict.fromkeys((*names, "primary_dx"), scores)).with_own_ledger()
    assert [find_target(cohort, name).classes for name in names] == [None] * 4
    assert len(find_target(cohort, "primary_dx").classes) == 20
    coded = with_columns(BARE, Diagnosis=[295.1, 295.3, 296.4] * 20).with_own_ledger()
    assert len(find_target(coded, "Diagnosis").classes) == 3


def test_every_role_is_found_and_none_switches_each_off():
    columns = {
        "SITE_ID": np.arange(60) % 3,
        "Family_ID": np.arange(60) // 4,
        "subject": np.arange(60) // 2,
        "Age": AGE,
        "Gender": RNG.choice(["M", "F"], 60),
        "func_num_fd": RNG.integers(50, size=60),
        "func_mean_fd": RNG.random(60),
    }
    found = Roles("Family_ID", "SITE_ID", ("Age", "Gender", "func_mean_fd"), "subject")
    assert roles_of(**columns)[1] == found
    assert roles_of(asked=Roles("none", "None", ("none",)), **columns)[1] == Roles()


def test_rows_of_one_person_are_one_unit_even_where_their_family_is_unknown():
    family = np.where(np.arange(60) < 30, np.arange(60) // 6, np.nan)
    cohort, roles = roles_of(family=family, subject=np.arange(60) // 2)
    assert len(set(cohort.units(roles.family))) == 5 + 15


def test_a_code_that_unrelated_people_share_is_no_family():
    cohort, roles = roles_of(family=np.maximum(np.arange(60) // 2 - 19, 0))
    assert len(set(cohort.units(roles.family))) == 40 + 10
    assert roles_of(patient=DX, family=DX)[1] == Roles()


def test_the_target_and_its_near_copies_are_never_covariates():
    assert roles_of("age", age=AGE, age_months=12 * AGE, sex=DX)[1].covariates == ("sex",)
    assert roles_of("site", site=np.arange(60) % 3, scanner=np.arange(60) % 6)[1].site is None
    cohort, roles = roles_of("adult", adult=1 * (AGE > 18), age=AGE)
    assert roles.covariates == ()
    assert "nearly a copy of adult" in cohort.ledger.cautions()[0]


def test_the_scanner_is_the_site_where_it_divides_sites_and_a_covariate_where_it_crosses_them():
    site = np.arange(60) // 30
    assert roles_of(site=site, scanner=np.arange(60) // 15)[1] == Roles(site="scanner")
    assert roles_of(site=site, scanner=np.arange(60) % 3)[1].confounds == ("scanner", "site")


def test_only_a_covariate_that_was_asked_for_costs_people_their_place():
    age = pd.Series(AGE, BARE.ids).astype(str).mask(np.arange(60) < 5, "89+")
    site = pd.Series(list("ab") * 30, BARE.ids).mask(np.arange(60) > 56)
    cohort, roles = roles_of(age=age, site=site)
    assert (len(cohort), roles.confounds) == (60, ("age", "site"))
    assert (cohort.ledger.table()["code"] == "missing_covariate").sum() == 8
    assert len(roles_of(asked=Roles(site="site"), site=site)[0]) == 57


@pytest.mark.parametrize(
    ("values", "gaps"),
    [
        ([*range(70, 127), 999, 999, 999], [999]),
        ([*range(70, 130)], []),
        ([*range(5, 59), -9998, -9998, -9999, -9999, 9999, 9997], [-9999, -9998, 9997, 9999]),
        ([*range(18, 66), *range(20, 29), 99, 99, 99], [99]),
        ([*range(35, 95), 99][1:], []),
        ([1, 2] * 29 + [9, 9], [9]),
        ([1, 2, 3, 4, 5] * 11 + [9, 9, 9, 88, 99], [9, 88, 99]),
        ([*range(10)] * 6, []),
        ([*range(60, 117), -1, -1, -1], [-1]),
        ([*range(0, 57), -9, -9, -9], [-9]),
        ([*range(-9, 51)], []),
        ([-1, 1] * 30, []),
        ([-1, 0, 1] * 20, []),
        ([0, 0.5, 1.5] * 19 + [99.9] * 3, [99.9]),
        ([999] * 40 + [*range(2, 22)], [999]),
    ],
)
def test_codes_far_from_the_rest_are_gaps(values, gaps):
    read = with_gaps(with_columns(BARE, x=values))
    assert sorted(set(np.array(values)[read.column("x").isna()])) == gaps
    assert read.ledger.has("missing_code") == bool(gaps)


def test_declared_levels_outrank_the_look_of_a_number():
    cohort = with_columns(BARE, y=[1, 2, 3, 99] * 15, site=[1, 2, 99] * 20)
    cohort.levels["y"] = {"1": "a", "2": "b", "3": "Don't know", "99": "other"}
    read = with_gaps(cohort)
    cohort.levels.clear()
    assert set(read.column("y").dropna()) == {1, 2, 99}
    assert read.column("site").notna().all()


def test_few_whole_numbers_are_classes_by_their_name_or_refused():
    codes = np.arange(60) % 3 + 1
    cohort = with_columns(BARE, DX=codes, y=codes, severity=codes)
    assert find_target(cohort, "DX").classes == ("1", "2", "3")
    assert find_target(cohort, "DX", as_classes=False).classes is None
    assert find_target(cohort, "severity").classes is None
    with pytest.raises(InputError, match="could be classes or amounts"):
        find_target(cohort, "y")


@pytest.mark.parametrize(
    "pair",
    [
        *("TC,ASD", "Normal,AD", "control,ADHD", "Typically_developing,Autism", "HC,FEP", "NT,ASC"),
        *("non-responder,responder", "Healthy,Depressed", "unaffected,affected", "0,1", "no,yes"),
        *("TD,MCI", "sibling,SZ", "TYP,DYS", "C,A", "HC,Autism not medicated"),
    ],
)
def test_the_positive_class_is_the_patients(pair):
    classes = tuple(pair.split(","))
    assert class_target("dx", pd.Series(classes), None).classes == classes


def test_coded_patients_are_positive_by_their_levels_and_can_be_named_by_them():
    codes = pd.Series(["1", "2"])
    levels = {"dx": {"1": "schizophrenia", "2": "healthy control"}}
    assert class_target("DX_GROUP", codes, None).classes == ("2", "1")
    assert class_target("dx", codes, None, levels).classes == ("2", "1")
    assert class_target("dx", codes, "healthy control", levels).classes == ("1", "2")
