"""Fitting, and the model file as the user has it: one solution, with its names."""

from copy import copy
from dataclasses import replace
from typing import Any

import tastemix as tm
from tastemix.errors import InputError
from tastemix.fitted.summary import FINDINGS
from tastemix.report import summaries
from tastemix.web.recipes import Model
from tastemix.web.work.reading import data_of, keeping_the_last, opened
from tastemix.web.worker import problem_of, tell

_SAID = FINDINGS | {"sliced": "These segments come back, but only as slices of one gradual spread."}


def fit(model: Model) -> None:
    """Fit and save. Everything later starts from the file, so no worker is needed for long."""
    data = data_of(model.reading)
    assert data is not None
    fitted = tm.fit(data, **(model.fitting or {}), progress=tell)
    tell("Learning what to recommend" if fitted.kind == "purchases" else "Working out the margins")
    fitted.save(model.path)


@keeping_the_last
def _solution(model: Model) -> tm.Fit:
    fit = opened(model.path)
    if model.segments in (None, fit.estimate.segments):
        return fit
    # A runner-up has no errors or recommender yet. They come from the people who were fitted.
    data = None if model.fitting is None else data_of(model.reading)
    return tm.Fit(fit.estimate, None if data is None else data.normalised()).with_segments(
        model.segments
    )


@keeping_the_last
def chosen(model: Model) -> tm.Fit:
    """The chosen solution under the user's names."""
    fit = copy(_solution(replace(model, names={})))  # as `rename` changes a fit
    return fit.rename(model.names) if model.names else fit


def overview(model: Model) -> dict[str, Any]:
    """The segments' cards, the other solutions, and anything wrong with the names."""
    fit, refusal = _solution(replace(model, names={})), None
    suggested = fit.segment_names()
    try:
        fit = chosen(model)
    except InputError as error:
        refusal = problem_of(error)
    cards = summaries.summarise(fit.estimate).cards[: summaries.MOST_SHOWN]
    return {
        "kind": fit.kind,
        "blended": fit.kind == "purchases" and fit.estimate.model.blends,
        "described": fit.estimate.described,
        "cards": [_plain(card) for card in cards],
        "suggested": suggested,
        "refusal": refusal,
        "solutions": _solutions(opened(model.path), fit),
        "finding": (finding := _standing(fit.verdict().finding, fit), _SAID[finding]),
        "notes": fit.notes,
    }


def _solutions(first: tm.Fit, fit: tm.Fit) -> list[dict[str, Any]]:
    return [
        {
            "count": count,
            "segments": rows.select("name", "share").rows(),
            "finding": _standing(rows["finding"][0], first),
            "chosen": count == fit.estimate.segments,
            "suggested": count == first.estimate.segments,
        }
        for (count,), rows in fit.solutions().group_by("segments", maintain_order=True)
    ]


def _standing(finding: str, fit: tm.Fit) -> str:
    """Segments that come back are no real groups if the search still preferred one."""
    return "sliced" if finding == "reproducible" and fit.verdict().suggested == 1 else finding


def _plain(card: summaries.Card) -> dict[str, Any]:
    lists = {"Favourites": card.favourites, "Sets it apart": card.apart, "Avoids": card.avoids}
    mentions = {heading: [(m.label, m.figure) for m in its] for heading, its in lists.items()}
    return {"number": card.number, "name": card.name, "share": card.share, "lists": mentions}
