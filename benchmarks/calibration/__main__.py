import sys
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd
from joblib import Parallel, delayed

from benchmarks import calibration


def main(count: int, containing: str) -> None:
    modules = [one.name for one in iter_modules(calibration.__path__) if one.name[0] != "_"]
    for module in modules:
        for name, one_cohort in import_module(f"benchmarks.calibration.{module}").ROWS.items():
            title = f"{module}: {name}"
            if containing not in title:
                continue
            found = Parallel(-1)(delayed(one_cohort)(seed) for seed in range(count))
            rates = pd.DataFrame(found).mean().dropna()
            figures = "  ".join(f"{key} {value:.3f}" for key, value in rates.items())
            print(f"{title:56} {figures}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200, " ".join(sys.argv[2:]))
