"""What every page needs: the app's state, its templates, and a way to wait for a worker."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tastemix.display import colour, ink
from tastemix.messages import Option, worded
from tastemix.report.numbers import percent
from tastemix.web import guard, recipes
from tastemix.web.jobs import Job, Jobs
from tastemix.web.pages import forms
from tastemix.web.recipes import Model
from tastemix.web.script import AsCommands
from tastemix.web.studies import Study

_PATIENCE = 1.0  # seconds for which a page is held back before one that shows progress is sent


@dataclass
class Desk:
    """Everything that the app holds. It lives here, not in a tab, so a reload loses nothing."""

    base: str  # what every path starts with
    folder: Path
    jobs: Jobs
    commands: AsCommands
    studies: dict[int, Study] = field(default_factory=dict)

    def new_study(self) -> Study:
        number = len(self.studies) + 1
        return self.studies.setdefault(number, Study(number))


class Diverted(Exception):
    """The page cannot be made yet, and this is sent in its place."""

    def __init__(self, response: Response) -> None:
        self.response = response


@dataclass
class Visit:
    """One request, to one step of a study."""

    desk: Desk
    request: Request
    step: str

    @property
    def study(self) -> Study:
        if (study := self.desk.studies.get(self.request.path_params.get("study", 0))) is None:
            raise HTTPException(404)
        return study

    @property
    def model(self) -> Model:
        if (model := self.study.model) is None:
            raise Diverted(self.go("fit"))
        return model

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        study = self.desk.studies.get(self.request.path_params.get("study", 0))
        url = self.request.url
        shared = {
            "base": self.desk.base,
            "study": study,
            "step": self.step,
            "here": f"{url.path}?{url.query}".removeprefix(self.desk.base).removesuffix("?"),
            "at": f"{self.desk.base}/{study.number}" if study else self.desk.base,
        }
        text = _environment().get_template(f"{template}.html").render(shared | values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def go(self, step: str, study: Study | None = None) -> Response:
        """After a form, so that a reload or Back never sends it again."""
        return RedirectResponse(f"{self.desk.base}/{(study or self.study).number}/{step}", 303)

    async def ended(self, doing: str, function: str, *arguments: Any) -> Job:
        """A job that is done. Until it is, a page that shows its progress is sent."""
        job = self.desk.jobs.get(function, *arguments)
        if not await job.wait(_PATIENCE):
            raise Diverted(self.page("waiting", job=job, doing=doing))
        return job

    async def value(self, doing: str, function: str, *arguments: Any) -> Any:
        """What a job returns. If it fails, a page that says why is sent."""
        if (job := await self.ended(doing, function, *arguments)).outcome.problem:
            raise Diverted(self.page("waiting", job=job, doing=doing))
        return job.outcome.value

    async def awaited(self, function: str, *arguments: Any) -> Any:
        """What a job returns, however long it takes. For forms and files, which cannot reload."""
        await (job := self.desk.jobs.get(function, *arguments)).wait(None)
        if problem := job.outcome.problem:
            self.desk.jobs.forget(job)
            said = worded(problem.parts, lambda option: forms.label(option.name))
            raise Diverted(self.page("lost", 422, problem=said))
        return job.outcome.value


Page: TypeAlias = Callable[[Visit], Awaitable[Response]]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tastemix.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, colour=colour, ink=ink, json=json.dumps)
    environment.filters.update(label=forms.label, shown=forms.shown, typed=forms.typed)
    environment.filters.update(parts=forms.parts)
    environment.tests["option"] = lambda part: isinstance(part, Option)
    environment.tests["given"] = lambda value: value is not ...
    environment.globals.update(guard=guard, recipes=recipes)
    return environment
