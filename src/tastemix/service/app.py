"""The routes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from tastemix.api import Fit
from tastemix.data import Choices, Purchases
from tastemix.errors import InputError, logger
from tastemix.learning.options import whole
from tastemix.service.messages import (
    Assignment,
    Cart,
    Health,
    History,
    Recommendations,
    Refusal,
    Suggestions,
    Wish,
)
from tastemix.service.server import SizeLimit

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def create_app(fit: Fit, max_bytes: int = 1_000_000) -> FastAPI:
    """An ASGI application, already warm: its first answer is as quick as the rest."""
    refusals: dict[int | str, dict[str, Any]] = {code: {"model": Refusal} for code in (413, 422)}
    app = FastAPI(title="tastemix", version=version("tastemix"), redoc_url=None)
    app.add_middleware(SizeLimit, most=whole("max_bytes", max_bytes, 1, 2**31))
    app.exception_handler(RequestValidationError)(_refuse)
    app.exception_handler(400)(_refuse_unparsed)
    logger.addFilter(_to_the_caller)

    @app.get("/health")
    async def health() -> Health:
        """Answers once the model is ready."""
        segments, items = fit.estimate.segments, len(fit.estimate.items)
        return Health(kind=fit.kind, model=fit.model, segments=segments, items=items)

    @app.post("/assign", responses=refusals)
    def assign(request: History) -> Assignment:
        """Say which segment a person is in."""
        with _answering() as notes:
            row = fit.assign(_entries(request)).row(0, named=True)
        membership = [row[f"p{k + 1}"] for k in range(fit.estimate.segments)]
        return Assignment(
            segment=row["segment"], membership=membership, evidence=row["evidence"], notes=notes
        )

    @app.post("/recommend", responses=refusals, response_model_exclude_unset=True)
    def recommend(request: Wish) -> Recommendations:
        """List what a person will like."""
        wishes = {name: value for name, value in request if name != "history"}
        with _answering() as notes:
            rows = fit.recommend(_entries(request), **wishes).to_dicts()
        return Recommendations.model_validate({"items": rows, "notes": notes})

    @app.post("/also-bought", responses=refusals, response_model_exclude_unset=True)
    def also_bought(request: Cart) -> Suggestions:
        """List what goes with a cart."""
        options = {name: value for name, value in request if name != "cart"}
        with _answering("cart") as notes:
            rows = fit.also_bought(request.cart, **options).to_dicts()
        return Suggestions.model_validate({"items": rows, "notes": notes})

    fit._recommender.tell_of_non_products()  # to whoever starts the service
    if fit._recommender.carts is not None:
        also_bought(Cart(cart=[str(fit.estimate.items.values[0])]))
    for history in ([], *_rehearsals(fit)):
        assign(History(history=history))
        for by in ("score", "lift"):
            recommend(Wish(history=history, by=by))
    return app


def _entries(request: History) -> list[Any]:
    """JSON has no sets, so a tie comes as a list."""
    return [set(entry) if isinstance(entry, list) else entry for entry in request.history]


def _rehearsals(fit: Fit) -> list[list[Any]]:
    """Histories that load or compile each kernel that a request can need."""
    everything = [i if isinstance(i, int) else str(i) for i in fit.estimate.items.values]
    ids, utility = everything[:4], fit.estimate.utility
    if fit.kind == Purchases.kind:
        return [ids, [{"item": item, "quantity": "1", "time": "2020-01-01"} for item in ids]]
    if not utility.by_item:
        coding = utility.with_attributes().coding
        attributes = fit.estimate.source.options.get("attributes") or ()
        plain = {name: next(iter(coding.levels.get(name) or ()), 0) for name in attributes}
        answer = "chosen" if fit.kind == Choices.kind else "rank"
        return [[plain | {"item": i, answer: 1 if i == ids[0] else None} for i in ids]]
    if fit.kind == Choices.kind:
        return [[{"item": item, "chosen": int(item == ids[0])} for item in ids]]
    return [[everything[:2], *everything[2:]]]


@contextmanager
def _answering(field: str = "history") -> Iterator[list[str]]:
    """Collect this request's notices, and turn bad input into a refusal."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    except InputError as error:
        raise HTTPException(422, [{"field": field, "message": str(error)}]) from error
    finally:
        _notes.reset(token)


def _to_the_caller(record: logging.LogRecord) -> bool:
    """A notice about a request goes into its answer, and never into the server's log."""
    if (notes := _notes.get()) is not None:
        notes.append(record.getMessage())
    return notes is None


def _refuse(_: Request, error: RequestValidationError) -> JSONResponse:
    problems = []
    for problem in error.errors()[:10]:
        path = () if problem["type"] == "json_invalid" else problem["loc"][1:]
        field, message = ".".join(map(str, path)) or "body", problem["msg"]
        if not path:
            message += ". Send a JSON object, with the content type application/json."
        problems.append({"field": field, "message": message})
    return JSONResponse({"detail": problems}, 422)


def _refuse_unparsed(_: Request, __: Exception) -> JSONResponse:
    """FastAPI's own answer is 400 where the parser fails for any reason but syntax."""
    message = "Cannot read this JSON: it is not UTF-8, is nested too deeply, or has a vast number."
    return JSONResponse({"detail": [{"field": "body", "message": message}]}, 422)
