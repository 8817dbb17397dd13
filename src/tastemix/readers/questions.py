"""Choosing the ranking among an export's questions, or asking where that is not clear."""

import numpy as np

from tastemix.errors import AmbiguousError, InputError, listed
from tastemix.readers.grids import stack
from tastemix.readers.names import spell, squash
from tastemix.readers.ranks import parse_ranks
from tastemix.readers.survey import POSSIBLE, SAMPLE, Question, Survey
from tastemix.readers.table import Cells, Table


def find_question(table: Table) -> Question:
    """The ranking that was asked for, or the only one there is."""
    survey = Survey(table)
    found = [
        q
        for q in survey.questions()
        if table.options.get("cells") in (None, q.cells) or q.cells == "list"
    ]
    if "question" in table.options:
        found = _named(table, found)
    elif "columns" not in table.options:
        likely = [question for question in found if question.belief > POSSIBLE]
        if not likely and not ("cells" in table.options and found):
            raise _no_ranking(table, found)
        found = likely or found
    if not found:
        raise _no_ranking(table, found)
    best = _foremost(found)
    if len(best) > 1:
        raise _which_question(table, best)
    question = best[0]
    twins = [
        q for q in found if q.belief == question.belief and {*q.columns} == {*question.columns}
    ]
    if len({twin.cells for twin in twins}) > 1:
        raise _which_cells(table, next(twin for twin in twins if twin.cells == "items"))
    _refuse_headless(table, question)
    if question.cells != "list":
        table.options["cells"] = question.cells
    if question.name:
        table.options.setdefault("question", question.code or question.name)
    return question


def _foremost(found: list[Question]) -> list[Question]:
    """The most believable questions, without those that are part of a wider one."""
    kept: list[Question] = []
    top = max(question.belief for question in found)
    for question in sorted(found, key=lambda q: (-len(q.columns), not q.name)):
        taken = {column for other in kept for column in other.columns}
        if question.belief == top and taken.isdisjoint(question.columns):
            kept.append(question)
    return sorted(kept, key=found.index)


def _named(table: Table, found: list[Question]) -> list[Question]:
    wanted = squash(table.options["question"])
    named = [q for q in found if q.name and wanted in (squash(q.name), squash(q.code))]
    named = named or [q for q in found if wanted and wanted in squash(q.name)]
    if named or table.scoring:
        if not named:
            del table.options["question"]
        return named or [question for question in found if question.belief > POSSIBLE]
    names = dict.fromkeys(q.name for q in found if q.name and q.belief > POSSIBLE)
    raise InputError(
        f"{table.name} has no ranking {table.options['question']!r} for {spell('question')}. "
        + (f"It has {listed(names, 10)}." if names else table.contents())
    )


def _no_ranking(table: Table, found: list[Question]) -> InputError:
    grids = list(dict.fromkeys(question.name for question in found if question.name))
    hint = (
        f"The answers to {listed(grids)} look like ratings or tick boxes. To read one as a ranking "
        f"all the same, name it with {spell('question')}."
        if grids
        else table.contents()
    )
    return InputError(
        f"No ranking was found in {table.name}. {hint}\n"
        f"With a row for each ranked item, give {spell('person')}, {spell('item')} and {spell('rank')}. "
        f"With a row for each ranking, list its columns with {spell('columns')}."
    )


def _which_question(table: Table, questions: list[Question]) -> AmbiguousError:
    lines, answers = [], []
    for q in questions:
        answer = q.code or q.name
        option = spell("question", answer) if answer else f"{spell('columns')} {listed(q.columns)}"
        lines.append(f"  {option}" + (f": {q.name}" if q.name != answer else ""))
        answers += [answer] if answer else []
    message = f"{table.name} holds {len(questions)} rankings. Choose one:\n" + "\n".join(lines)
    return AmbiguousError(message, "question", tuple(answers))


def _which_cells(table: Table, question: Question) -> AmbiguousError:
    """Show a row whose two readings differ, if there is one."""
    values, grid = stack([Cells.of(table.frame[c].head(SAMPLE)) for c in question.columns])
    ranks = parse_ranks(values)[grid]
    differs = (np.argsort(ranks, axis=1, kind="stable") + 1 != ranks) & np.isfinite(ranks)
    row = int(differs.any(axis=1).argmax())
    filled = [
        (rank, label)
        for rank, label in zip(ranks[row], question.labels, strict=True)
        if 0 < rank < np.inf
    ]
    problem = (
        f"the numbers under {listed(question.columns, 3)} have two readings:\n"
        f"  {spell('cells', 'ranks')}: each column is an item, so this row says "
        f"{' > '.join(label for _, label in sorted(filled)[:12])}\n"
        f"  {spell('cells', 'items')}: each column is a place, so this row says "
        f"{' > '.join(f'{rank:g}' for rank, _ in filled[:12])}"
    )
    return AmbiguousError(str(table.error(row, None, problem)), "cells", ("ranks", "items"))


def _refuse_headless(table: Table, question: Question) -> None:
    """A first ballot that was taken for the header would be lost, or misname the items."""
    labels = question.columns
    if table.typed or len(labels) < 2 or table.options.keys() & {"cells", "columns"}:
        return
    if all(label.isdecimal() and len(label) < 9 for label in labels):
        numbers = [int(label) for label in labels]
        if numbers != sorted(numbers) and max(numbers) <= len(numbers):
            raise InputError(
                f"{table.name} seems to have no header: its first row is {', '.join(labels[:12])}. "
                f"Add a row that names the items or the places. If it is the header, give {spell('cells', 'ranks')}."
            )
