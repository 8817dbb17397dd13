"""Which of several files is which. The readers are asked, and the user can correct the guess."""

from pathlib import Path

import tastemix as tm
from tastemix.errors import AmbiguousError, InputError
from tastemix.messages import Option
from tastemix.readers.checking import Check
from tastemix.web.recipes import DATA, SIDE_FILES, UNUSED, Reading, Upload
from tastemix.web.worker import tell

_MOST_TRIED = 4  # files, beyond which they are taken for the parts of one table


def arrange(known: Reading, paths: list[Path]) -> list[Upload]:
    """The use of each new file, given those that a study has already."""
    tell("Looking at the files")
    paths = sorted(paths, key=lambda path: -path.stat().st_size)
    if len(paths) > _MOST_TRIED or len({path.suffix for path in paths} | {".json"}) == 1:
        return [Upload(path, DATA) for path in paths]
    alone = {path: tm.check(path) for path in [*known.paths(DATA)[:1], *paths]}
    # Answers that ask for a design are the data, though the design is the larger file.
    main = next((path for path, found in alone.items() if _asks(found, "design")), None)
    main = next(iter(known.paths(DATA)), main) or max(alone, key=lambda p: _reads(alone[p]))
    headings = {path: [column.name for column in found.columns] for path, found in alone.items()}
    uses = {path: DATA for path in paths if path == main or headings[path] == headings[main]}
    side, found = known.side_files, alone[main]
    for path in (path for path in paths if path not in uses):
        uses[path] = UNUSED
        for use in sorted(SIDE_FILES, key=lambda use: not _asks(found, use)):
            if use not in side and (tried := _with(main, found, side | {use: path}, use)):
                uses[path], side[use], found = use, path, tried
                break
    return [Upload(path, use) for path, use in uses.items()]


def _with(main: Path, before: Check, side: dict[str, Path], use: str) -> Check | None:
    """The reading with one more file, if that file was asked for or does no harm."""
    try:
        after = tm.check(main, None if before.problem else before.kind, **side)  # type: ignore[arg-type]
    except InputError:
        return None
    if _asks(before, use) or (_reads(after) and _changes(before, after)):
        return after
    return None


def _changes(before: Check, after: Check) -> bool:
    """A question comes before an item table is looked at, so there nothing shows yet."""
    if before.data is None or after.data is None:
        return True
    options = before.data.source.options, after.data.source.options
    return after.data.catalogue is not None or options[0] != options[1]


def _reads(found: Check) -> bool:
    return found.problem is None or isinstance(found.problem, AmbiguousError)


def _asks(found: Check, option: str) -> bool:
    return found.problem is not None and Option(option) in found.problem.parts
