"""Every `python` and `sh` block of the manual runs, in page order, beside the examples."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, examples, tmp_path, monkeypatch, command):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        code = re.sub(r"\\\n| +# .*|^uv run (?=tastemix)", "", code, flags=re.MULTILINE)
        if all(re.fullmatch(r"(tastemix [^|<>]*)?", line) for line in code.splitlines()):
            for line in filter(None, code.splitlines()):
                command(line.removeprefix("tastemix "))
        elif not code.startswith(("uv ", "pip ")):  # installing and testing are CI's own steps
            assert subprocess.run(["bash", "-ec", code]).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
