"""What conjoint exports with a row for each person share: the number of the concept picked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tastemix.arrays import Bools, Ints
from tastemix.data import Choices, Labels
from tastemix.errors import listed
from tastemix.messages import Option
from tastemix.readers.choices.answers import as_position, refuse_same
from tastemix.readers.choices.exercises import a_person_per_row, find_respondents
from tastemix.readers.choices.follow_ups import find_dual_responses, yes_or_no
from tastemix.readers.choices.headings import best_worst_answers
from tastemix.readers.columns.attributes import find_attributes, named_attributes
from tastemix.readers.columns.optout import find_none, says_none, without_markers
from tastemix.readers.framework import Draft, Reading
from tastemix.readers.tables.names import squash
from tastemix.readers.tables.table import Table
from tastemix.readers.tables.values import missing, words


def worst_columns(table: Table) -> dict[str, str]:
    """For each column of best picks, that of the worst."""
    tasks = (pair for its in best_worst_answers(table).values() for pair in its.values())
    return {pair[0]: pair[1] for pair in tasks}


def read_concepts(
    draft: Draft,
    shape: str,
    answers: Mapping[int, str],
    shown: Mapping[int, Ints],
    described: Table,
    columns: list[str],
    concepts: tuple[Labels, Ints],
) -> Reading:
    """Finish a reading, once it is known what each person saw.

    Args:
        draft: The reading so far.
        shape: The layout in words.
        answers: Each task's column of answers.
        shown: For each task, the rows of `described` that each person saw, as (rows, places).
        described: A row for each concept.
        columns: Its columns that may be attributes.
        concepts: The concepts' labels, and each row's position among them.
    """
    draft.give("answer", answers.values())
    duals = find_dual_responses(draft, answers)
    # The options keep the answer that means "none", which need not be among the design's concepts.
    code = str(draft.asked.get("none", ""))
    listed_none = code == "" or squash(code) in map(squash, concepts[0].values)
    none = find_none(draft, described, *concepts, columns) if listed_none else None
    rows = np.asarray(concepts[1] == none)
    named = named_attributes(draft, described)
    columns = named if "attributes" in draft.asked else columns
    columns = without_markers(draft, described, columns, rows)
    find_attributes(draft, columns, described, exempt=rows, design=True)
    picks, declined = _picks(draft, answers, shown, concepts, none)
    ends, partners = {task: [place] for task, place in picks.items()}, worst_columns(draft.table)
    if all(column in partners for column in answers.values()):
        worsts = {task: partners[column] for task, column in answers.items()}
        draft.give("worst", worsts.values())
        for task, place in _picks(draft, worsts, shown, concepts, none)[0].items():
            ends[task].append(place)
            refuse_same(draft.table, [answers[task], worsts[task]], ends[task])
    find_respondents(draft)
    draft.details |= {
        "shown": shown,
        "picks": ends,
        "declined": declined,
        "duals": duals,
        "none": none,
    }
    shape += f", described by {listed(draft.options['attributes'], 20)}" if columns else ""
    return draft.reading(shape, described=described, concepts=concepts)


def _picks(
    draft: Draft,
    answers: Mapping[int, str],
    shown: Mapping[int, Ints],
    concepts: tuple[Labels, Ints],
    none: int | None,
) -> tuple[dict[int, Ints], dict[int, Bools] | None]:
    """By task, the place of each pick and, if a "none" was on offer besides, who picked that.

    Survey tools give that "none" the number after the last concept's.
    """
    table, given = draft.table, draft.asked.get("none")
    after = str(max(grid.shape[1] for grid in shown.values()) + 1)
    code = after if given in (None, "", "none") else str(given)
    picks, declined = {}, {}
    for task, column in answers.items():
        cells, grid = table.cells(column), shown[task]
        text = words(cells.values).str.replace(r"[.,]0$", "")
        named = np.array([-1 if t is None else concepts[0].find([t])[0] for t in cells.values], int)
        named[says_none(cells.values).to_numpy()] = -1 if none is None else none
        hits = (concepts[1][grid] == named[cells.codes][:, None]) & (grid >= 0)
        picks[task] = np.where(
            hits.any(axis=1), hits.argmax(axis=1), as_position(table, column, grid)
        )
        opted = cells.where(says_none(cells.values) | (text == code.lower()))
        declined[task] = opted & (picks[task] < 0) & (given != "") & (none is None)
    count = sum(map(np.sum, declined.values()))
    # One such answer among hundreds is more likely a slip of the finger.
    offered = none is None and (
        given not in (None, "") or count > (len(table) * len(answers) > 200)
    )
    for task, column in answers.items() if draft.answered else ():
        said = ~missing(table, column, r"^(0|-99)([.,]0)?$") & (picks[task] < 0)
        problem = '{} is none of the concepts of this task. Correct it or, if it means "none of '
        wrong = said & ~declined[task] if offered else said
        table.refuse(wrong, column, problem, 'these", give it as ', Option("none"), ".")
    if offered and code == after:
        draft.options["none"] = "none"  # not the number, which a line-up may give to a product
    if offered and given is None:
        draft.note(
            "none", f'The answer {code}, after the last concept, is read as "none of these".'
        )
    return picks, declined if offered else None


def build(table: Table, reading: Reading) -> Choices:
    details = reading.details
    (items, item), shown, declined = details["concepts"], details["shown"], details["declined"]
    picks, row_of_none = details["picks"], len(item)
    if declined is not None:  # a further place in every task
        last = {t: np.where(grid[:, :1] < 0, -1, row_of_none) for t, grid in shown.items()}
        bests = {t: np.where(declined[t], shown[t].shape[1], picks[t][0]) for t in shown}
        picks = {t: [bests[t], *picks[t][1:]] for t in shown}
        shown = {t: np.hstack([shown[t], last[t]]) for t in shown}
    offers, people, tasks = a_person_per_row(table, reading, items, shown, picks)
    row, added = offers.item, offers.item == row_of_none
    offers = replace(offers, item=np.append(item, 0)[row], row=np.where(added, -1, row))
    offers = replace(offers, none=details["none"])
    if declined is not None:
        offers, none = offers.with_item("none")
        offers = replace(offers, item=np.where(added, none, offers.item), none=none)
    if duals := details["duals"]:
        would_buy = np.full(tasks.size, np.nan if details["answered"] else 1)
        asked = [at for at, task in enumerate(sorted(shown)) if task in duals]
        if details["answered"]:
            would_buy[tasks[asked]] = yes_or_no(
                table, [duals[t] for t in sorted(shown) if t in duals]
            ).T
        offers = offers.with_dual_response(table, would_buy)
    described = replace(details["described"], notes=table.notes)
    return offers.choices(table, reading, people.fields(table, reading), described)
