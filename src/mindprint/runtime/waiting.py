"""Idle threads of OpenMP and OpenBLAS go to sleep soon, where they would spin for milliseconds.

Spinning starves the thread that is waited for on a busy machine, and the other libraries' threads
on any. Each library reads its variable once, as it is loaded, so mindprint imports this first.
"""

import os
import sys

_OPENMP = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0"}
_is_chosen = not os.environ.keys().isdisjoint({"OMP_WAIT_POLICY", *_OPENMP})

TORCH_SPINS = "torch" in sys.modules and not _is_chosen

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
if not _is_chosen:
    os.environ.update(_OPENMP)
