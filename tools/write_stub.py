"""Write src/mindprint/__init__.pyi, through which editors and type checkers see the public API.

An analysis's keywords are made from its settings when it is imported, which no static tool can
follow. Run `python tools/write_stub.py` after changing a setting or a public name.
"""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import mindprint
from mindprint.analyses.registry import ANALYSES

STUB = Path(__file__).parents[1] / "src" / "mindprint" / "__init__.pyi"
_QUALIFIED = re.compile(r"\b((?:[a-z_]+\.)+)([A-Z]\w+)")


def stub_text() -> str:
    imports = {"from typing import Any, Literal, Optional, Union"}
    functions = []
    for name in mindprint.__all__:
        public = getattr(mindprint, name)
        if name in ANALYSES:
            summary = (inspect.getdoc(public) or "").splitlines()[0]
            functions.append(f'def {name}{inspect.signature(public)}:\n    """{summary}"""')
        elif isinstance(public, ModuleType):
            imports.add(f"from mindprint import {name} as {name}")
        else:
            imports.add(f"from {public.__module__} import {name} as {name}")
    body = "\n".join(functions).replace("pandas.core.frame.", "pandas.").replace("._local", "")
    for module, name in _QUALIFIED.findall(body):
        if name not in mindprint.__all__:
            imports.add(f"from {module.rstrip('.')} import {name}")
    header = "# Written by tools/write_stub.py."
    text = "\n".join([header, *sorted(imports), "__version__: str", _QUALIFIED.sub(r"\2", body)])
    return _ruff(["format"], _ruff(["check", "--fix-only", "--unsafe-fixes"], text))


def _ruff(command: list[str], text: str) -> str:
    arguments = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(STUB)]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stub_text(), encoding="utf-8")
