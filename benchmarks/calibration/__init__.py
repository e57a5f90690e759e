"""How often verdicts say yes, and intervals cover, where the truth is known.

python -m benchmarks.calibration [COHORTS_EACH [PART_OF_A_NAME]]

Each module has `ROWS`: by name, a function from a seed to what one cohort gave.
"""

from typing import Any


def said_yes(result: Any) -> dict[str, float]:
    """By question, whether the verdict was yes."""
    return {row.question: row.answer == "yes" for row in result.verdicts.itertuples()}
