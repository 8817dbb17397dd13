"""Choosing the ranking among an export's questions, or asking where that is not clear."""

import re

import numpy as np

from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.readers.columns.grids import stack
from tastemix.readers.columns.ranks import parse_ranks
from tastemix.readers.rankings.survey import POSSIBLE, SAMPLE, Question, Survey
from tastemix.readers.tables.names import spell, squash
from tastemix.readers.tables.table import Cells, Table, two_readings

_LISTED = r" *[>=] *"


def find_question(table: Table) -> Question:
    """The ranking that was asked for, or the only one there is."""
    _refuse_headless(table)
    everything = Survey(table).questions()
    found = _candidates(table, everything)
    if not found:
        raise _no_ranking(table, everything)
    question, *others = _foremost(found)
    if others:
        raise _which_question(table, [question, *others])
    twins = [
        q for q in found if q.belief == question.belief and {*q.columns} == {*question.columns}
    ]
    if len({twin.cells for twin in twins}) > 1:
        raise _which_cells(table, next(twin for twin in twins if twin.cells == "items"))
    if question.cells in ("ranks", "items"):
        table.options["cells"] = question.cells
    if question.name:
        table.options.setdefault("question", question.code or question.name)
    elif not question.contest and table.others([*question.columns, table.usual("person") or ""]):
        table.options["columns"] = question.columns  # a short later file may not tell them apart
    return question


def _candidates(table: Table, everything: list[Question]) -> list[Question]:
    """The questions that agree with the options. What a model remembers may not fit this file."""
    options, cells = table.options, table.options.get("cells")
    found = [q for q in everything if cells in (None, q.cells) or q.cells in ("list", "marks")]
    if "question" in options and (named := _named(found, squash(options["question"]))):
        return named
    if "question" in options and not table.scoring:
        names = dict.fromkeys(q.name for q in found if q.name and q.belief > POSSIBLE)
        raise InputError(
            f"{table.name} has no ranking {options['question']!r} for {spell('question')}. "
            + (f"It has {listed(names, 10)}." if names else table.contents())
        )
    options.pop("question", None)
    likely = [question for question in found if question.belief > POSSIBLE]
    if table.scoring:
        likely = likely or [question for question in everything if question.belief > POSSIBLE]
    return found if "columns" in options or (cells and not likely) else likely


def _foremost(found: list[Question]) -> list[Question]:
    """The most believable questions, without those that are part of a wider one."""
    kept: list[Question] = []
    top = max(question.belief for question in found)
    for question in sorted(found, key=lambda q: (-len(q.columns), not q.name)):
        taken = {column for other in kept for column in other.columns}
        if question.belief == top and taken.isdisjoint(question.columns):
            kept.append(question)
    return sorted(kept, key=found.index)


def _named(found: list[Question], wanted: str) -> list[Question]:
    exact = [q for q in found if q.name and wanted in (squash(q.name), squash(q.code))]
    return exact or [question for question in found if wanted and wanted in squash(question.name)]


def _no_ranking(table: Table, found: list[Question]) -> InputError:
    if marks := [column for question in found if question.contest for column in question.columns]:
        return InputError(
            f"{table.name}: {listed(marks, 3)} seem to hold a mark for each item and place, but "
            "which is which is not clear, or most rows break the order. Head the columns like "
            f'"Contest [Item(1)]", or list one contest\'s, place last, with {spell("columns")}.'
        )
    grids = list(dict.fromkeys(question.name for question in found if question.name))
    hint = (
        f"The answers to {listed(grids)} look like ratings or tick boxes. To read one as a ranking "
        f"all the same, name it with {spell('question')}."
        if grids
        else table.contents()
    )
    return InputError(
        f"No ranking was found in {table.name}. {hint}\n"
        f"With a row for each ranked item, give {spell('item')} and {spell('rank')}. "
        f"With a row for each ranking, list its columns with {spell('columns')}."
    )


def _which_question(table: Table, questions: list[Question]) -> AmbiguousError:
    lines, answers = [], [q.code or q.name for q in questions]
    for q, answer in zip(questions, answers, strict=True):
        option = spell("question", answer) if answer else f"{spell('columns')} {listed(q.columns)}"
        lines.append(f"  {option}" + (f": {q.name}" if q.name != answer else ""))
    message = f"{table.name} holds {len(questions)} rankings. Choose one:\n" + "\n".join(lines)
    return AmbiguousError(message, option="question", answers=tuple(filter(None, answers)))


def _which_cells(table: Table, question: Question) -> AmbiguousError:
    """Show a row whose two readings differ, if there is one."""
    values, grid = stack([Cells.of(table.frame[c].head(SAMPLE)) for c in question.columns])
    ranks = parse_ranks(values)[grid]
    differs = (np.argsort(ranks, axis=1, kind="stable") + 1 != ranks) & np.isfinite(ranks)
    row = int(differs.any(axis=1).argmax())
    filled = [c for c in zip(ranks[row], question.labels, strict=True) if 0 < c[0] < np.inf]
    by_rank = " > ".join(label for _, label in sorted(filled)[:12])
    by_place = " > ".join(f"{rank:g}" for rank, _ in filled[:12])
    problem = f"the numbers under {listed(question.columns, 3)} have two readings"
    meanings = {
        "ranks": f"each column is an item, so this row says {by_rank}",
        "items": f"each column is a place, so this row says {by_place}",
    }
    return two_readings(table.error(row, None, problem), "cells", meanings)


def _refuse_headless(table: Table) -> None:
    """A first ballot that was taken for the header would be lost, or misname the items."""
    headings = table.frame.columns
    if len(headings) == 1:
        headings = re.split(_LISTED, headings[0])
    if table.typed or table.options.keys() & {"cells", "columns"} or len(headings) > 200:
        return
    numbers = [int(heading[:18]) for heading in headings if heading.isdecimal()]
    cells = {str(cell).strip() for row in table.frame.head(20).rows() for cell in row}
    cells |= {name for cell in cells for name in re.split(_LISTED, cell)}
    echoes = sum(heading in cells for heading in headings)
    if echoes > 0.7 * len(headings) and (not numbers or numbers != sorted(numbers)):
        raise InputError(
            f"{table.name} seems to have no header: its first row is {listed(headings)}. "
            "Add a row that names the items, or the places, as in rank1, rank2. "
            f"If that row does name the items, give {spell('cells', 'ranks')}."
        )
