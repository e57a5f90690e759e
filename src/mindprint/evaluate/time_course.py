"""The decoded state at every moment of the first run, in people whom the model has not seen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mindprint.evaluate.splits import Fold
from mindprint.evaluate.targets import Target
from mindprint.pipeline.fitting import FitRequest, fit_all
from mindprint.pipeline.pipeline import Pipeline
from mindprint.samples.samples import Samples
from mindprint.samples.window_measures import WindowMeasure
from mindprint.samples.windows import Windows, measure_windows

_MOST_PEOPLE = 40
_MOST_MOMENTS = 400
_MOST_CELLS = 1e8


def time_course(
    pipeline: Pipeline,
    measures: Sequence[WindowMeasure],
    samples: Samples,
    windows: Windows,
    target: Target,
    folds: Sequence[Fold],
) -> dict[str, pd.DataFrame]:
    """The table `time_course`, from the first fold; `time` is the window's middle, less the lag."""
    if not windows.events.is_shared:
        return {}
    cohort = windows.cohort
    spec = windows.spec
    fold = folds[0]
    tested = windows.plan.iloc[fold.test]
    name = tested["run"].min()
    people = tested["person"][tested["run"] == name].unique()
    runs = [
        run for p in cohort.parcellations for i in people for run in p.runs[i] if run.name == name
    ]
    start = max(run.start_s for run in runs)
    stop = (
        min(run.start_s + (len(run.values) - 1) * (run.tr_s or 0) for run in runs)
        - spec.length_s
        + spec.step_s
    )
    moments = np.arange(start, stop + 1e-6, spec.step_s) - spec.lag_s
    moments = moments[:: -(-len(moments) // _MOST_MOMENTS)]
    width = sum(block.width for block in pipeline.layout)
    people = people[: int(np.clip(_MOST_CELLS // (width * len(moments)), 1, _MOST_PEOPLE))]
    plan = pd.DataFrame(
        {
            "person": np.repeat(people, len(moments)),
            "run": name,
            "onset": np.tile(moments, len(people)),
        }
    )
    fitted = next(fit_all(pipeline, samples, [FitRequest(fold.train, target.values[fold.train])]))
    first_window = pd.Series(fold.test, tested["person"]).groupby(level=0).first()
    info = windows.info.take(first_window[plan["person"]].to_numpy())
    (X,), layout = measure_windows(cohort, plan, spec, measures)
    outputs = fitted.pipeline.outputs(Samples(X, layout, info))
    means = outputs.reshape(len(people), len(moments), -1).mean(axis=0)
    table = pd.DataFrame(means, columns=[f"p_{state}" for state in target.classes or ()])
    return {
        "time_course": table.assign(time=moments + spec.length_s / 2, run=name, people=len(people))
    }
