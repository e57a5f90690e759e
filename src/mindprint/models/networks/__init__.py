"""Neural networks as scikit-learn estimators. Importing any module here imports torch."""

from mindprint.runtime.extras import require_extra

require_extra("networks", "A network")
