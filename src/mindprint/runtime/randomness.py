"""One seed, and a separate stream of random numbers for each purpose."""

from enum import IntEnum, unique

import numpy as np


@unique
class Stream(IntEnum):
    """Renumbering a stream changes the results that a seed gives."""

    FOLDS = 1
    BOOTSTRAP = 2
    SHUFFLES = 3
    INNER_FOLDS = 4
    TIME_SHIFTS = 5
    LEARNING_CURVE = 6
    RELABELLINGS = 7
    EVENT_BOOTSTRAP = 8
    REGION_SHUFFLES = 9
    NULL_CLOUDS = 11
    CLUSTER_BOOTSTRAP = 12
    WHITE_NOISE = 13
    EXPLAINED_SAMPLES = 14
    RANDOM_DELETION = 15
    SAMPLING_ERROR = 16
    SIGN_FLIPS = 20
    CLUSTER_STARTS = 21
    SEARCHED_PEOPLE = 22
    CLUSTER_FOLDS = 23
    RELATED_PEOPLE = 24
    NETWORK_START = 30
    NETWORK_VALIDATION = 31
    NETWORK_TRAINING = 32
    PLANTED_SIGNAL = 33
    RECOGNITION = 40
    NETWORK_SAMPLE = 50
    JITTER = 51
    RIDGE_PROBES = 60


def generator(seed: int, stream: Stream) -> np.random.Generator:
    return np.random.default_rng([seed, stream])
