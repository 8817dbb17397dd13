"""MkDocs hooks for the pages that nobody writes by hand, and for the navigation."""

import re
from pathlib import Path

from mkdocs.structure.files import File

import tastemix as tm

ROOT = Path(__file__).parents[2]
# What the extras add. These are read from the source, so the extras need not be installed.
EXTRAS = [
    "tastemix.fitted.parts.TableParts",
    "tastemix.sklearn.LDA",
    "tastemix.sklearn.MultinomialMixture",
    "tastemix.service.app.create_app",
]


def on_config(config):
    """Pages come in the order of the README's table, and then any that it does not list."""
    listed = re.findall(r"^\| \[.*?\]\(docs/(.+?\.md)\)", _read("README.md"), re.MULTILINE)
    found = sorted(p.relative_to(ROOT / "docs").as_posix() for p in ROOT.glob("docs/**/*.md"))
    pages = dict.fromkeys(listed + found)
    config.nav = [{"Home": "index.md"}, *pages, "api.md", "CHANGELOG.md"]


def on_files(files, config):
    """The README is the home page."""
    made = {
        "index.md": _read("README.md").replace("](docs/", "]("),
        "CHANGELOG.md": _read("CHANGELOG.md").replace("](docs/", "]("),
        "LICENSE": _read("LICENSE"),
        "api.md": _api_reference(),
    }
    for name, content in made.items():
        files.append(File.generated(config, name, content=content))


def _api_reference():
    """Every name that `tastemix` exports, functions first."""
    public = [getattr(tm, name) for name in tm.__all__]
    public.sort(key=lambda value: (isinstance(value, type), value.__name__))
    entries = [f"::: {value.__module__}.{value.__qualname__}" for value in public]
    entries += [f"::: {path}\n    options: {{ show_root_full_path: true }}" for path in EXTRAS]
    opening = "The examples follow `import tastemix as tm` and `import polars as pl`, in a clone."
    return "\n\n".join(["# API reference", opening, *entries])


def _read(name):
    return (ROOT / name).read_text(encoding="utf-8")
