"""Steps 2 and 3: fitting, choosing among the solutions, and naming the segments."""

import json
import secrets
import time
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from tastemix.web.pages import data, forms
from tastemix.web.pages.visit import Diverted, Visit
from tastemix.web.recipes import Model

_MOST_DIGITS = 4  # of a count of segments; the library states the real limit


async def page(visit: Visit) -> Response:
    study = visit.study
    if study.reading.saved_model:
        return visit.go("segments")
    if study.run and not study.run[0].done:
        return visit.page("waiting", job=study.run[0], doing="Finding the segments", to="segments")
    if (found := await data.found_by(visit))["problem"]:
        return visit.go("data")
    fitted = study.model  # which also clears away a run that has succeeded
    return visit.page("fit", found=found, fitted=fitted, failed=study.run and study.run[0])


async def begin(visit: Visit) -> Response:
    study, jobs = visit.study, visit.desk.jobs
    study.fitting = _arguments(await visit.request.form())
    if study.run:
        jobs.cancel(study.run[0])
    if (last := study.model) and (last.reading, last.fitting) == (study.reading, study.fitting):
        study.run = None  # the same fit would give the same segments, and lose their names
        return visit.go("segments")
    model = Model(visit.desk.folder / f"{secrets.token_hex(8)}.tmx", study.reading, study.fitting)
    study.run = jobs.get("fitting.fit", model), model
    return visit.go("segments")


def _arguments(form: FormData) -> dict[str, Any]:
    def count(name: str) -> int:
        digits = forms.text(form, name)
        return int(digits) if digits.isdecimal() and len(digits) <= _MOST_DIGITS else 0

    arguments: dict[str, Any] = {}
    if (how := forms.text(form, "how")) == "exactly":
        arguments["segments"] = count("exactly")
    elif how == "between":
        low, high = sorted([count("from"), count("to")])
        arguments["segments"] = list(range(low, high + 1))
    arguments |= {name: forms.text(form, name) for name in ("model", "criterion")}
    arguments["covariates"] = [json.loads(str(name)) for name in form.getlist("covariates")]
    rules = [json.loads(str(rule)) for rule in form.getlist("constraints") if rule]
    arguments["constraints"] = dict(rules)
    return {name: value for name, value in arguments.items() if value or name == "segments"}


async def segments(visit: Visit) -> Response:
    model = visit.model
    if visit.study.run and "kept" not in visit.request.query_params:
        return visit.go("fit")  # where a newer fit's progress or failure is shown
    overview = await visit.value("Opening the model", "fitting.overview", model)
    return visit.page("segments", model=model, overview=overview)


async def overview_of(visit: Visit) -> dict[str, Any]:
    """For the later steps, which wait until the names are sound."""
    overview = await visit.value("Opening the model", "fitting.overview", visit.model)
    if overview["refusal"]:
        raise Diverted(visit.go("segments?kept"))
    return overview


async def choose(visit: Visit) -> Response:
    count, model = forms.text(await visit.request.form(), "segments"), visit.model
    for solution in (await visit.awaited("fitting.overview", model))["solutions"]:
        if str(solution["count"]) == count:
            visit.study.choose(model, None if solution["suggested"] else solution["count"])
    return visit.go("segments?kept")


async def rename(visit: Visit) -> Response:
    """The page sends this at every keystroke, as well as with its button."""
    form, study = await visit.request.form(), visit.study
    typed = float(forms.text(form, "typed") or 1000 * time.time())  # as JavaScript counts time
    if typed >= study.named_at:
        fields = {name.removeprefix("name-"): forms.text(form, name) for name in form}
        names = study.names.get(fields["of"], {})
        names = names | {int(key): name for key, name in fields.items() if key.isdecimal()}
        study.names[fields["of"]] = {key: name for key, name in sorted(names.items()) if name}
        study.title, study.named_at = fields.get("title", study.title), typed
    return Response(status_code=204) if "typed" in form else visit.go("results")
