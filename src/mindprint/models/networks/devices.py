"""Where a network runs, and how many rows it takes at a time there."""

import torch

from mindprint.errors import InputError, choose

_CPU = torch.device("cpu")
_CHUNK_FLOATS = 4_000_000


def find_device(name: str) -> torch.device:
    name = choose("device", name, ("cpu", "cuda", "auto"))
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"The device is 'cuda', but PyTorch {torch.__version__} finds no GPU. "
            "Use 'cpu' or 'auto', or install a CUDA build of PyTorch."
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def chunks(n_rows: int, floats_per_row: int, device: torch.device = _CPU) -> list[slice]:
    """Runs of rows whose activations stay in a CPU's cache, or keep a GPU busy."""
    size = max(1, _CHUNK_FLOATS * (1 if device.type == "cpu" else 32) // floats_per_row)
    return [slice(start, start + size) for start in range(0, n_rows, size)]
