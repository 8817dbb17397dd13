"""Steps 4 to 6: the report for anybody's subgroup, the tables, and the files to take away."""

import json
from dataclasses import replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from tastemix.web import script
from tastemix.web.pages.fitting import overview_of
from tastemix.web.pages.visit import Visit
from tastemix.web.recipes import DATA, Query

TABLE = "table.xlsx"


async def _subgroups(visit: Visit) -> dict[str, list[tuple[str, int]]]:
    return await visit.value("Reading the file", "files.subgroups", visit.model.reading)


async def _menu(visit: Visit) -> dict[str, dict[str, Any]]:
    return await visit.value("Opening the model", "tables.menu", replace(visit.model, names={}))


def _report_call(visit: Visit) -> tuple[Any, ...]:
    group = visit.request.query_params.get("group")
    chosen = tuple(json.loads(group)) if group else None
    return "files.report", visit.model, script.REPORT, visit.study.title, chosen


def _query(visit: Visit) -> Query | None:
    asked = visit.request.query_params
    if "table" not in asked:
        return None
    subject = asked.get("subject", "").strip()
    return Query(asked["table"], asked.get("by", ""), subject, "repeats" in asked)


async def page(visit: Visit) -> Response:
    await overview_of(visit)
    subgroups = await _subgroups(visit)
    await visit.value("Writing the report", *_report_call(visit))
    group = visit.request.query_params.get("group", "")
    return visit.page("results", model=visit.model, subgroups=subgroups, group=group)


async def report(visit: Visit) -> Response:
    """The report has its scripts inside it, and its own policy, which allows no request."""
    policy = {"Content-Security-Policy": "frame-ancestors 'self'"}
    return FileResponse(await visit.awaited(*_report_call(visit)), headers=policy)


async def tables(visit: Visit) -> Response:
    await overview_of(visit)
    model, study = visit.model, visit.study
    subgroups, menu = await _subgroups(visit), await _menu(visit)
    query = _query(visit) or study.query
    study.query = query = query if query and query.table in menu else Query(next(iter(menu)))
    job = None
    if query.subject or not menu[query.table]["subject"]:
        job = await visit.ended("Working out the table", "tables.show", model, query)
    return visit.page("tables", model=model, job=job, subgroups=subgroups, menu=menu, query=query)


async def downloads(visit: Visit) -> Response:
    overview, model = await overview_of(visit), visit.model
    menu = await _menu(visit)
    taken = [query for query in visit.study.downloaded if query.table in menu]
    steps = script.steps_of(model, overview["kind"], visit.study.title, taken)
    code = {"Python": script.as_python(steps), "Commands": visit.desk.commands(steps)}
    people = bool(model.reading.paths(DATA))
    return visit.page("download", model=model, script=script, steps=steps, code=code, people=people)


async def download(visit: Visit) -> Response:
    """With `?prepare`, the file is only made, so that the page can show that it is busy."""
    name, model, query = visit.request.path_params["name"], visit.model, _query(visit)
    calls = {
        script.REPORT: _report_call(visit),
        script.WORKBOOK: ("files.report", model, name, visit.study.title),
        script.PEOPLE: ("files.people", model, name),
        script.SAVED: ("files.saved", model, name),
    } | ({TABLE: ("tables.save", model, query)} if query else {})
    if name not in calls:
        raise HTTPException(404)
    path = await visit.awaited(*calls[name])
    if name == TABLE and query:
        visit.study.downloaded[query] = None
    if "prepare" in visit.request.query_params:
        return Response(status_code=204)
    return FileResponse(path, filename=script.prefix_of(model.reading) + path.name)
