"""Every example in a docstring runs, with `tm` and `pl` imported, beside the examples folder."""

import doctest
import shutil
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest

import tastemix as tm

SOURCE = Path(tm.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", MODULES)
def test_the_docstring_examples_run(module, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    failures = []
    for test in doctest.DocTestFinder().find(
        import_module(module), extraglobs={"tm": tm, "pl": pl}
    ):
        (folder := tmp_path / test.name).mkdir()  # so that none leans on another's files
        (folder / "examples").symlink_to(tmp_path / "examples")
        monkeypatch.chdir(folder)
        runner.run(test, out=failures.append)
    assert not failures, "".join(failures)
    assert runner.tries
