"""The two costly operations of a large ridge fit, on the processor or on a GPU."""

from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from mindprint.runtime.extras import has_extra, require_extra

# Below this many multiplications, copying to a GPU costs more than it saves.
_WORTH_A_GPU = 1e10
_STRIP = 512


class Algebra:
    def product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray(left @ right)

    def shifted_inverse(self, matrix: np.ndarray, shift: float) -> np.ndarray | None:
        """The inverse of symmetric matrix + shift * I; None if that is not positive definite."""
        factor, invert = get_lapack_funcs(("potrf", "potri"), (matrix,))
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += shift
        cholesky, failed = factor(shifted.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            return None
        inverse = invert(cholesky, lower=True, overwrite_c=True)[0].T
        # LAPACK fills one triangle. Mirroring it in strips stays in cache and needs no copy.
        for start in range(0, len(inverse), _STRIP):
            strip = slice(start, start + _STRIP)
            corner = inverse[strip, strip]
            corner[:] = np.triu(corner) + np.triu(corner, 1).T
            inverse[strip.stop :, strip] = inverse[strip, strip.stop :].T
        return np.asarray(inverse)


class _OnGPU(Algebra):
    def product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if left.size * right.shape[1] < _WORTH_A_GPU:
            return super().product(left, right)
        first = _tensor(left)
        return np.asarray((first @ _tensor(right).to(first.dtype)).cpu().numpy())

    def shifted_inverse(self, matrix: np.ndarray, shift: float) -> np.ndarray | None:
        import torch

        shifted = _tensor(matrix)
        shifted.diagonal().add_(shift)
        cholesky, failed = torch.linalg.cholesky_ex(shifted)
        if failed:
            return None
        return np.asarray(torch.cholesky_inverse(cholesky).contiguous().cpu().numpy())


def _tensor(array: np.ndarray) -> Any:
    import torch

    return torch.tensor(array, device="cuda")


def algebra_on(device: str) -> Algebra:
    if device == "cpu" or (device == "auto" and not has_extra("networks")):
        return Algebra()
    require_extra("networks", f"The device {device}")
    from mindprint.models.networks.devices import find_device

    return _OnGPU() if find_device(device).type == "cuda" else Algebra()
