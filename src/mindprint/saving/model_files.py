"""A trained model as a folder of files. Loading one runs nothing from them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from mindprint.errors import InputError, listing
from mindprint.runtime.folder_names import folder_names
from mindprint.saving import format_1
from mindprint.saving.encoding import Store
from mindprint.saving.skops_data import describe_estimators
from mindprint.saving.trained import AnySignatures, ModelSet, TrainedModel
from mindprint.version import __version__

FORMAT = 2
_INDEX = "model.json"
_SET = "models.json"
_ARRAYS = "arrays.safetensors"
_ESTIMATORS = "estimators.skops"
_SIGNATURES = "signatures.safetensors"
# skops distrusts trees, whose indices could point outside their arrays. The adapter checks those.
_TREE = "sklearn.tree._tree.Tree"


class UnsafeModelError(InputError):
    """The model holds an estimator that could not be loaded without running its code."""


def write_model(model: TrainedModel | ModelSet, folder: Path) -> None:
    """Write into `folder`, which must not exist yet. Each model of a set gets a folder in it."""
    if isinstance(model, ModelSet):
        names = folder_names(model.targets)
        for one in model.with_pooled_ids():
            write_model(one, folder / names[one.target])
        (folder / _SET).write_text(json.dumps({"folders": list(names.values())}), encoding="utf-8")
        return
    store = Store()
    tree = store.encode(model)
    files = {_ARRAYS: safetensors.save(store.arrays)}
    if store.estimators:
        files[_ESTIMATORS] = _dump_estimators(store.estimators)
    if model.signatures is not None:
        files[_SIGNATURES] = _dump_signatures(tuple(model.all_signatures()))
    checksums = {name: _sha256(content) for name, content in files.items()}
    checksums[_INDEX] = _sha256(json.dumps(tree).encode())
    index = {"format": FORMAT, "written_by": __version__, "sha256": checksums, "model": tree}
    files[_INDEX] = json.dumps(index).encode()
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def load_model(path: str | Path) -> TrainedModel | ModelSet:
    """Open a model that this release or an earlier one saved. No code in its files is run.

    Parameters
    ----------
    path : str or Path
        The output folder of `predict` or `decode`, or the folder `model` in it.

    Returns
    -------
    TrainedModel
        The model, for `apply`. Its `signatures` are None if it was shared without them.
        Many targets give a `ModelSet`, which `apply` takes too: `models["age"]` is one of it.

    Raises
    ------
    InputError
        If the files are damaged or of a newer format, or need a library that is not installed.

    Examples
    --------
    >>> import tempfile
    >>> import mindprint
    >>> cohort = mindprint.simulate_cohort(40, 12)
    >>> result = mindprint.predict(cohort, target="group", permutations=0, explain="none")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report = mindprint.save(result, f"{folder}/group")
    ...     mindprint.load_model(f"{folder}/group")
    <ridge model of group, on simulated>
    """
    indexes = (Path(path, inner, name) for inner in ("", "model") for name in (_INDEX, _SET))
    places = [index.parent for index in indexes if index.is_file()]
    if not places:
        raise InputError(
            f"{path} holds no saved model. Name the output folder of predict or decode."
        )
    try:
        return _read(places[0]) if (places[0] / _INDEX).is_file() else _read_set(places[0])
    except InputError:
        raise
    except Exception as error:  # Several libraries parse these files, each with errors of its own.
        raise InputError(
            f"The saved model in {places[0]} is damaged ({error}). Restore it from a copy, or "
            "train it again."
        ) from None


def _read_set(folder: Path) -> ModelSet:
    names = json.loads((folder / _SET).read_bytes())["folders"]
    if not names or list(folder_names(names).values()) != names:
        raise ValueError(f"{_SET} does not list folders beside it")
    return ModelSet(tuple(_read(folder / name) for name in names))


def _read(folder: Path) -> TrainedModel:
    index = json.loads((folder / _INDEX).read_bytes())
    if index["format"] > FORMAT:
        raise InputError(
            f"{folder} is in model format {index['format']}, and mindprint {__version__} "
            f"reads up to format {FORMAT}. Upgrade mindprint."
        )
    files = _checked_files(folder, index)
    tree = index["model"]
    store = Store(safetensors.load(files[_ARRAYS]))
    needs_skops = _ESTIMATORS in files
    if index["format"] == 1:
        described = describe_estimators(files[_ESTIMATORS]) if needs_skops else []
        upgraded = format_1.upgrade(tree, store.arrays, described)
        tree = upgraded.model
        store = Store(upgraded.arrays)
        needs_skops = upgraded.needs_skops
        signatures: tuple[AnySignatures | None, ...] = (store.decode(upgraded.signatures),)
    else:
        signatures = _load_signatures(files[_SIGNATURES]) if _SIGNATURES in files else ()
    if needs_skops:
        store.estimators = _load_estimators(files[_ESTIMATORS], folder)
    model = store.decode(tree)
    has_signatures = all(isinstance(one, AnySignatures | None) for one in signatures)
    if not isinstance(model, TrainedModel) or not has_signatures:
        raise TypeError("it holds something else")
    return model.with_signatures(iter(signatures))


def _checked_files(folder: Path, index: dict[str, Any]) -> dict[str, bytes]:
    """The files that the index lists. Only the signatures may have been removed."""
    checksums = index["sha256"]
    names = [name for name in (_ARRAYS, _ESTIMATORS) if name in checksums]
    if _SIGNATURES in checksums and (folder / _SIGNATURES).exists():
        names.append(_SIGNATURES)
    files = {name: (folder / name).read_bytes() for name in names}
    for name, content in (files | {_INDEX: json.dumps(index["model"]).encode()}).items():
        if _sha256(content) != checksums[name]:
            raise ValueError(f"{name} does not match its checksum")
    return files


def _dump_signatures(signatures: tuple[AnySignatures | None, ...]) -> bytes:
    """The file carries its own tree, so that deleting it leaves nothing of them behind."""
    store = Store()
    tree = json.dumps(store.encode(signatures)).encode()
    return safetensors.save(store.arrays | {"tree": np.frombuffer(tree, dtype=np.uint8)})


def _load_signatures(content: bytes) -> Any:
    arrays = safetensors.load(content)
    return Store(arrays).decode(json.loads(arrays["tree"].tobytes()))


def _dump_estimators(estimators: list[Any]) -> bytes:
    from skops import io

    content: bytes = io.dumps(estimators)
    if unknown := set(io.get_untrusted_types(data=content)) - {_TREE}:
        raise UnsafeModelError(f"loading {listing(sorted(unknown))} would run code")
    return content


def _load_estimators(content: bytes, folder: Path) -> list[Any]:
    from skops import io

    try:
        return list(io.loads(content, trusted=[_TREE]))
    except Exception as error:  # Its checksum is right, so the libraries are what differs.
        raise InputError(
            f"The model in {folder} holds a scikit-learn estimator that cannot be loaded safely "
            f"with the libraries here ({error}). Install the releases that it was trained with, "
            "which its run.json lists, or train it again."
        ) from None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
