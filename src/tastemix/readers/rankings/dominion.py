"""Dominion's cast-vote records in JSON: CvrExport files beside manifests, in a folder or a zip.

A session is one ballot. Its "Modified" form, if it is current, is what adjudication made of the
"Original". Ambiguous marks are not votes. "IsVote" is not used, as it is true of one rank only.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tastemix.arrays import bounds_of
from tastemix.data import Labels, Rankings
from tastemix.errors import InputError, listed
from tastemix.readers.framework import Layout, Reading, Request
from tastemix.readers.rankings.orders import OPTIONS, of_ballots
from tastemix.readers.rankings.spoiled import WRITE_IN, Ballots, spoiling_words
from tastemix.readers.rankings.tallies import declared_items
from tastemix.readers.tables import limits, load
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.notices import counting
from tastemix.readers.tables.origin import Origin
from tastemix.readers.tables.questions import not_found, question

File: TypeAlias = Any  # a `pathlib.Path`, or a `zipfile.Path`

_EXPORT = re.compile(r"(?i)CvrExport[^/]*\.json")
_ABOUT = {  # a column about ballots: the field that holds its id, whose manifest names it
    "precinct": "Precinct",
    "precinct_portion": "PrecinctPortion",
    "ballot_type": "BallotType",
    "counting_group": "CountingGroup",
    "tabulator": "Tabulator",
    "batch": "Batch",
}


def detect(origin: Origin, request: Request) -> Iterator[Reading]:
    with _exports(origin) as exports:
        if not exports:
            return
        options = request.only("a Dominion export", "question", *OPTIONS)
        contests = _manifest(exports[0], "Contest", needed=True)
        with _reading("ContestManifest.json"):
            ranked = {c["Id"]: c["Description"] for c in contests if c.get("NumOfRanks", 2) > 1}
    contest, options["question"] = _contest(origin.name, ranked, request)
    shape = f"Dominion's cast-vote records of {ranked[contest]!r}"
    yield of_ballots(shape, options, contest=contest)


def build(origin: Origin, reading: Reading) -> Rankings:
    contest = reading.details["contest"]
    with _exports(origin) as exports, _reading(origin.name):
        declared = _manifest(exports[0], "Candidate", needed=True)
        candidates = [candidate for candidate in declared if candidate["ContestId"] == contest]
        items, positions = declared_items(origin, {c["Id"]: c["Description"] for c in candidates})
        about, sizes, marks = [], [], list[int]()
        for export in exports:
            for its_ids, marked in _ballots(origin, export, contest):
                for rank, candidate in sorted(marked):
                    if candidate not in positions or rank < 1:
                        problem = f"rank {rank} of candidate {candidate}, whom the manifest lacks"
                        raise InputError(
                            f"{export.name} has a mark for {problem}. Export it again."
                        )
                    marks += (rank, positions[candidate])
                about.append(its_ids)
                sizes.append(len(marked))
        schema = dict.fromkeys(_ABOUT, pl.Int64) | {"record": pl.String}
        ids = pl.DataFrame(about, schema, orient="row", strict=False)
        columns = _described(ids, exports[0])
        place, item = np.array(marks, np.int32).reshape(-1, 2).T
    kinds = spoiling_words(items.values)
    kinds[[positions[c["Id"]] for c in candidates if c.get("Type") == "WriteIn"]] = WRITE_IN
    ballots = Ballots(items, bounds_of(np.array(sizes, np.int64)), item, place).without(kinds)
    orders = ballots.cleaned(reading, origin.notes)
    fields: dict[str, Any] = {"columns": columns}
    who = ids.select(pl.concat_str("tabulator", "batch", "record", separator="-")).to_series()
    if len(who) == who.drop_nulls().n_unique() > 0:  # Some counties blank the record numbers.
        people, person = Labels.encode(who)
        order = np.argsort(person)
        orders, fields = orders.take(order), {"people": people, "columns": columns[order]}
    return orders.one_each(origin, reading, 1, **fields)


@contextmanager
def _exports(origin: Origin) -> Iterator[list[File]]:
    """The CvrExport files of a folder, a pattern or a zip, or the one that was named."""
    files: list[File] = origin.files or ([origin.path] if origin.path else [])
    if origin.path and origin.path.is_file() and zipfile.is_zipfile(origin.path):
        with load.damage(origin.name, "a zip file"), zipfile.ZipFile(origin.path) as archive:
            parts = [p for p in archive.infolist() if _EXPORT.fullmatch(Path(p.filename).name)]
            size = sum(part.file_size for part in archive.infolist()) if parts else 0
            limits.check_unpacked(origin.name, size, origin.path.stat().st_size, size)
            yield _of_one_export(origin, [zipfile.Path(archive, part.filename) for part in parts])
    else:
        yield _of_one_export(origin, [file for file in files if _EXPORT.fullmatch(file.name)])


def _of_one_export(origin: Origin, files: list[File]) -> list[File]:
    """Each export has its own numbers for candidates, and a later one repeats the ballots."""
    if len(folders := sorted({str(file.parent) for file in files})) > 1:
        raise InputError(f"{origin.name} holds several exports: {listed(folders, 3)}. Read one.")
    return files


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(
            f"{name} cannot be read as Dominion's JSON ({cause}). Export it again."
        ) from None


def _manifest(export: File, subject: str, needed: bool = False) -> list[dict[str, Any]]:
    wanted = f"{subject}Manifest.json"
    files = export.parent.iterdir()
    if file := next((f for f in files if f.name.lower() == wanted.lower()), None):
        with _reading(wanted):
            return list(json.loads(file.read_bytes())["List"])
    if needed:
        raise InputError(f"There is no {wanted} beside {export.name}. Keep an export together.")
    return []


def _contest(name: str, ranked: dict[int, str], request: Request) -> tuple[int, str]:
    """The id of the contest that was asked for, or of the only ranked one, and its answer."""
    if not ranked:
        raise InputError(f"{name} has no contest in which voters rank the candidates.")
    names = [squash(title) for title in ranked.values()]
    answers = {at: t if names.count(squash(t)) == 1 else f"{t} ({at})" for at, t in ranked.items()}
    wanted = squash(request.options.get("question", ""))
    found = [at for at, answer in answers.items() if wanted in (squash(answer), str(at))]
    found = found or [at for at, answer in answers.items() if wanted in squash(answer)]
    if not found and "question" in request.given:
        given = request.given["question"]
        raise not_found(name, "ranked contest", given, "question", answers.values())
    if len(found := found or list(ranked)) > 1:
        problem = f"{name} holds {len(found)} ranked contests. Choose one"
        raise question(problem, "question", {answers[at]: "" for at in found})
    return found[0], answers[found[0]]


def _ballots(origin: Origin, export: File, contest: int) -> Iterator[tuple[list[Any], list[Any]]]:
    """For each ballot with this contest, its ids and its marks as (rank, candidate)."""
    hidden = 0
    with _reading(export.name):
        for session in json.loads(export.read_bytes(), object_hook=_compact)["Sessions"]:
            forms = [session[form] for form in ("Modified", "Original") if session.get(form)]
            ballot = next((form for form in forms if form.get("IsCurrent", True)), forms[0])
            for card in ballot.get("Cards", [ballot]):  # early versions have no cards
                for marks in (
                    found["Marks"] for found in card["Contests"] if found["Id"] == contest
                ):
                    if not isinstance(marks, list) or not ballot.get("IsCurrent", True):
                        hidden += 1
                        continue
                    ids = [ballot.get(f"{f}Id", session.get(f"{f}Id")) for f in _ABOUT.values()]
                    yield [*ids, str(session.get("RecordId"))], [mark for mark in marks if mark]
    if hidden:
        fact = "Left out {ballots} whose marks are redacted or not current."
        origin.notes.append(counting("ballots-redacted", fact, ballots=hidden))


def _compact(fields: dict[str, Any]) -> Any:
    """A mark as a pair, or None if it is ambiguous. Marks are most of a file's memory."""
    if "CandidateId" not in fields:
        return fields
    return None if fields.get("IsAmbiguous") else (fields["Rank"], fields["CandidateId"])


def _described(ids: pl.DataFrame, export: File) -> pl.DataFrame:
    """The columns about ballots, by name where a manifest has them."""
    listings = {column: _manifest(export, subject) for column, subject in _ABOUT.items()}
    within = {portion["Id"]: portion.get("PrecinctId") for portion in listings["precinct_portion"]}
    of_portion = pl.col("precinct_portion").replace_strict(
        within, default=None, return_dtype=pl.Int64
    )
    ids = ids.with_columns(pl.col("precinct").fill_null(of_portion))
    if not listings["precinct"]:  # Early versions name only the portions.
        listings["precinct"] = listings["precinct_portion"]
        ids = ids.with_columns(precinct="precinct_portion", precinct_portion=None)
    for column, listing in listings.items():
        if names := {str(entry["Id"]): entry["Description"] for entry in listing}:
            ids = ids.with_columns(pl.col(column).cast(pl.String).replace(names))
    return ids.select(column for column in _ABOUT if ids[column].count())


LAYOUT = Layout("dominion", detect, build, takes="origin")
