"""The app's addresses. Each step of a study has a page, and forms that lead back to a page."""

import json
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from tastemix.web.pages import data, fitting, results, start, waiting
from tastemix.web.pages.visit import Desk, Diverted, Page, Visit

_NO_PAGE = "There is no such page."
_STUDY = "/{study:int}"
_ADDRESSES: list[tuple[str, str, Page]] = [
    ("GET", "/", start.page),
    ("POST", "/open", start.open_files),
    ("POST", "/example", start.open_example),
    ("GET", "/jobs/{job}", waiting.progress),
    ("POST", "/jobs/{job}/cancel", waiting.cancel),
    ("POST", "/jobs/{job}/retry", waiting.retry),
    ("GET", f"{_STUDY}/data", data.page),
    ("POST", f"{_STUDY}/data", data.change),
    ("POST", f"{_STUDY}/data/answer", data.answer),
    ("POST", f"{_STUDY}/data/files", data.add_files),
    ("GET", f"{_STUDY}/data/files/{{position:int}}", data.file),
    ("GET", f"{_STUDY}/fit", fitting.page),
    ("POST", f"{_STUDY}/fit", fitting.begin),
    ("GET", f"{_STUDY}/segments", fitting.segments),
    ("POST", f"{_STUDY}/segments/choose", fitting.choose),
    ("POST", f"{_STUDY}/segments/names", fitting.rename),
    ("GET", f"{_STUDY}/results", results.page),
    ("GET", f"{_STUDY}/results/report", results.report),
    ("GET", f"{_STUDY}/tables", results.tables),
    ("GET", f"{_STUDY}/download", results.downloads),
    ("GET", f"{_STUDY}/download/{{name}}", results.download),
    ("POST", f"{_STUDY}/download/place", start.place_people),
]


def create_app(desk: Desk) -> Starlette:
    def endpoint(path: str, page: Page) -> Callable[[Request], Awaitable[Response]]:
        step = path.removeprefix(_STUDY).split("/")[1]

        async def answer(request: Request) -> Response:
            try:
                return await page(Visit(desk, request, step))
            except Diverted as diversion:
                return diversion.response
            except json.JSONDecodeError:  # an address that was cut short or edited
                return Visit(desk, request, step).page("lost", 400, problem=_NO_PAGE)
            except OSError as error:
                problem = f"The app could not keep the files: {error.strerror}."
                return Visit(desk, request, step).page("lost", 507, problem=problem)
            finally:
                await request.close()

        return answer

    async def lost(request: Request, _: Exception) -> Response:
        return Visit(desk, request, "").page("lost", 404, problem=_NO_PAGE)

    routes: list[BaseRoute] = [
        *(Route(path, endpoint(path, page), methods=[verb]) for verb, path, page in _ADDRESSES),
        Mount("/static", StaticFiles(packages=[("tastemix.web", "static")])),
        Mount("/report", StaticFiles(packages=[("tastemix.report", "assets")])),
    ]
    return Starlette(routes=[Mount(desk.base, routes=routes)], exception_handlers={404: lost})
