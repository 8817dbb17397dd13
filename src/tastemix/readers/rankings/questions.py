"""Choosing the ranking among an export's questions, or asking where that is not clear."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.messages import Option
from tastemix.readers.columns.grids import stack
from tastemix.readers.columns.ranks import parse_ranks
from tastemix.readers.framework import POSSIBLE, Draft, Request
from tastemix.readers.rankings.survey import SAMPLE, Question, Survey, listed_answers, wanted_layout
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.questions import question as ask
from tastemix.readers.tables.table import Cells, Table

_LISTED = r" *[>=] *"
_CELLS = {"ranks": "ranks", "places": "items"}  # what `cells=` calls these layouts
_SURVEYED: WeakKeyDictionary[Table, tuple[Request, list[Question]]] = WeakKeyDictionary()


def questions_in(draft: Draft) -> list[Question]:
    """Everything that could be a ranking. Several layouts ask, and the table is surveyed once."""
    if draft.table not in _SURVEYED or _SURVEYED[draft.table][0] is not draft.request:
        _SURVEYED[draft.table] = draft.request, Survey(draft).questions()
    return _SURVEYED[draft.table][1]


def find_question(draft: Draft) -> Question:
    """The ranking that was asked for, or the only one there is, with the options that find it."""
    table, everything = draft.table, questions_in(draft)
    _refuse_headless(draft)
    found = _candidates(draft, everything)
    if not found:
        raise _no_ranking(table, everything)
    question, *others = _foremost(found)
    if others:
        meanings = {_answer(q, everything): q for q in (question, *others)}
        shown = {answer: "" if q.name == answer else q.name for answer, q in meanings.items()}
        raise ask(f"{table.name} holds {len(shown)} rankings. Choose one", "question", shown)
    twins = [
        q for q in found if q.belief == question.belief and {*q.columns} == {*question.columns}
    ]
    if {twin.layout for twin in twins} >= _CELLS.keys():
        raise which_cells(table, next(twin for twin in twins if twin.layout == "places"))
    if question.layout in _CELLS:
        draft.options["cells"] = _CELLS[question.layout]
    if question.name:
        draft.options.setdefault("question", _answer(question, everything))
    elif not question.contest and draft.others([*question.columns, draft.usual("person")]):
        draft.options["columns"] = question.columns  # a short later file may not tell them apart
    return question


def _candidates(draft: Draft, everything: list[Question]) -> list[Question]:
    """The questions that agree with the options. What a model remembers may not fit this file."""
    layout, wanted, table = wanted_layout(draft), draft.options.get("question"), draft.table
    free = () if draft.insisted else ("marks", "cell")  # of which `cells=` says nothing
    found = [q for q in everything if layout in (None, q.layout) or q.layout in free]
    if wanted is not None and (named := _named(found, wanted)):
        return named
    if "question" in draft.request.given and not draft.listed("answer"):
        names = dict.fromkeys(q.name for q in found if q.name and q.belief > POSSIBLE)
        has = f"It has {listed(names, 10)}." if names else table.contents()
        raise InputError(
            f"{table.name} has no ranking {wanted!r} for ", Option("question"), f". {has}"
        )
    draft.options.pop("question", None)
    likely = [question for question in found if question.belief > POSSIBLE]
    if draft.later:
        likely = likely or [question for question in everything if question.belief > POSSIBLE]
    return found if listed_answers(draft) or (layout and not likely) else likely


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
    """The questions with this code or name, or else this first column, or else these words."""
    key, words = squash(wanted), set(re.findall(r"\w+", wanted.casefold()))
    return (
        [q for q in found if q.name and key in (squash(q.name), squash(q.code))]
        or [q for q in found if q.columns[0] == wanted]
        or [q for q in found if key and key in squash(q.name)]
        or [q for q in found if key and words <= set(re.findall(r"\w+", q.name.casefold()))]
    )


def _answer(question: Question, everything: list[Question]) -> str:
    """What to give as `question=` for this one and no other."""
    for answer in filter(None, (question.code, question.name)):
        rivals = [q for q in _named(everything, answer) if q.belief >= question.belief]
        if all({*q.columns} <= {*question.columns} for q in rivals):
            return answer
    return question.columns[0]


def _no_ranking(table: Table, found: list[Question]) -> InputError:
    if marks := [column for question in found if question.contest for column in question.columns]:
        return InputError(
            f"{table.name}: {listed(marks, 3)} seem to hold a mark for each item and place, but "
            "which is which is not clear, or most rows break the order. Head the columns like "
            '"Contest [Item(1)]", or list those of one contest, place last, with ',
            *(Option("columns"), "."),
        )
    grids = list(dict.fromkeys(question.name for question in found if question.name))
    ratings = (
        f"The answers to {listed(grids)} look like ratings or tick boxes. To read one as a ranking "
        "all the same, name it with "
    )
    return InputError(
        f"No ranking was found in {table.name}. ",
        *((ratings, Option("question"), ".") if grids else (table.contents(),)),
        *("\nWith a row for each ranked item, give ", Option("item"), " and ", Option("rank")),
        *(". With a row for each ranking, list its columns with ", Option("columns"), "."),
    )


def which_cells(table: Table, question: Question) -> AmbiguousError:
    """Ask what numbers are, and show a row whose two readings differ, if there is one."""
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
    return ask(table.error(row, None, problem), "cells", meanings)


def _refuse_headless(draft: Draft) -> None:
    """A first ballot that was taken for the header would be lost, or misname the items."""
    table, headings = draft.table, draft.table.columns
    if len(headings) == 1:
        headings = re.split(_LISTED, headings[0])
    if (
        table.typed
        or draft.asked.keys() & {"cells", "columns", "header", "roles"}
        or len(headings) > 200
    ):
        return
    numbers = [int(heading[:18]) for heading in headings if heading.isdecimal()]
    cells = {str(cell).strip() for row in table.frame.head(20).rows() for cell in row}
    cells |= {name for cell in cells for name in re.split(_LISTED, cell)}
    echoes = sum(heading in cells for heading in headings)
    if echoes > max(1, 0.7 * len(headings)) and (len(numbers) < 2 or numbers != sorted(numbers)):
        meanings = {False: "it is the first ranking"}
        meanings |= (
            {True: "it names the items, and the cells are their ranks"} if numbers[1:] else {}
        )
        problem = f"{table.name} seems to have no header: its first row is {listed(headings)}"
        raise ask(f"{problem}. Say what that row is", "header", meanings)
