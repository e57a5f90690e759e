"""Every public name is visible to editors, and has a docstring whose example runs."""

import doctest
import inspect
import sys

import pytest

from tools.write_manual import public_objects
from tools.write_stub import STUB, stub_text

PUBLIC = dict(public_objects())


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_names_every_parameter_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = PUBLIC[name]
    docstring = inspect.getdoc(public)
    if name != "InputError":
        parameters = inspect.signature(public).parameters.values()
        assert not [one.name for one in parameters if one.kind is one.VAR_KEYWORD]
        assert not [one.name for one in parameters if one.name not in docstring]
    names = dict(vars(sys.modules[public.__module__]))
    examples = [test for test in doctest.DocTestFinder().find(public, globs=names) if test.examples]
    assert examples
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert sum(runner.run(test).failed for test in examples) == 0


def test_the_stub_for_editors_is_up_to_date():
    assert STUB.read_text("utf-8") == stub_text(), "run: python tools/write_stub.py"
