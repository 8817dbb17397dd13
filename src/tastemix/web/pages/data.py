"""Step 1: how the files were read, and correcting it."""

import json
from dataclasses import replace
from typing import Any

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from tastemix.messages import Option
from tastemix.web.pages import forms, start
from tastemix.web.pages.visit import Visit
from tastemix.web.recipes import USES, Reading

KINDS = {
    "rankings": "Rankings or ballots",
    "choices": "Conjoint, MaxDiff or pairs",
    "purchases": "Purchases",
}
_MOST_COLUMNS = 500  # whose roles the page shows; settings reach the rest
_MOST_FIELDS = 10 * _MOST_COLUMNS
_NOTHING: dict[str, Any] = {"kind": "", "columns": [], "controls": {}, "examples": []}


async def found_by(visit: Visit) -> dict[str, Any]:
    """If reading was stopped or broke down, the files and the choices can still be changed."""
    job = await visit.ended("Reading the file", "reading.read", visit.study.reading)
    return job.outcome.value or _NOTHING | {"problem": job.outcome.problem, "failed": job}


async def page(visit: Visit) -> Response:
    found = await found_by(visit)
    parts = found["problem"].parts if found["problem"] else ()
    # What a message names without a value is shown right beside it.
    named = [part.name for part in parts if isinstance(part, Option) and part.value is ...]
    return visit.page(
        "data", found=found, named=[*dict.fromkeys(named)], kinds=KINDS, most=_MOST_COLUMNS
    )


async def change(visit: Visit) -> Response:
    """Apply the page's one form: the files' uses, the kind of data, the roles and the settings."""
    study, form = visit.study, await visit.request.form(max_fields=_MOST_FIELDS)
    reading = study.reading
    found = await _found_before(visit)
    files = tuple(
        file._replace(use=use)
        if (use := forms.text(form, f"use-{file.path.name}")) in USES
        else file
        for file in reading.files
    )
    kind = forms.text(form, "kind")
    if kind in KINDS and kind != found["kind"]:
        study.reading = Reading(files, kind)
    elif (options := _options(form, reading, found)) != reading.options:
        study.reading = Reading(files, found["kind"] or None, options)
    else:
        study.reading = replace(reading, files=files)
    return visit.go("data")


async def _found_before(visit: Visit) -> dict[str, Any]:
    await (job := visit.desk.jobs.get("reading.read", visit.study.reading)).wait(None)
    return job.outcome.value or _NOTHING | {"kind": visit.study.reading.kind}


def _options(form: FormData, reading: Reading, found: dict[str, Any]) -> dict[str, Any]:
    """The options with the form's changes, which are all that it sends."""
    options = dict(reading.options)
    for name, control in found["controls"].items():
        if (field := f"option-{name}") in form:
            options[name] = forms.option_of(control, form, field)
    roles = dict(options.get("roles", {}))
    for column in found["columns"]:
        if (field := f"role-{json.dumps(column['name'])}") in form:
            roles[column["name"]] = forms.text(form, field)
    options["roles"] = {column: role for column, role in roles.items() if role} or None
    return {name: value for name, value in options.items() if value is not None}


async def answer(visit: Visit) -> Response:
    """Set one option, as a button does. A value of null takes it back."""
    study = visit.study
    name, value = json.loads(forms.text(await visit.request.form(), "answer"))
    found = await _found_before(visit)
    options = {n: v for n, v in (study.reading.options | {name: value}).items() if v is not None}
    study.reading = replace(study.reading, kind=found["kind"] or None, options=options)
    return visit.go("data")


async def add_files(visit: Visit) -> Response:
    paths = await start.uploaded(visit)
    await start.take_in(visit, visit.study, paths, forms.text(await visit.request.form(), "use"))
    return visit.go("data")


async def file(visit: Visit) -> Response:
    """An example's files are needed to run the Python that repeats it."""
    files, position = visit.study.reading.files, visit.request.path_params["position"]
    if position >= len(files):
        raise HTTPException(404)
    path = files[position].path
    return FileResponse(path, media_type="application/octet-stream", filename=path.name)
