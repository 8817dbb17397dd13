"""Following a job, stopping it, and trying it again."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, RedirectResponse, Response

from tastemix.web.jobs import Job
from tastemix.web.pages import forms
from tastemix.web.pages.visit import Visit

_BEAT = 0.25  # seconds between lines of progress


async def progress(visit: Visit) -> Response:
    done = await (job := _job(visit)).wait(_BEAT)
    return JSONResponse({"done": done, "status": job.status, "seconds": job.seconds})


async def cancel(visit: Visit) -> Response:
    visit.desk.jobs.cancel(_job(visit))
    return await _back(visit)


async def retry(visit: Visit) -> Response:
    visit.desk.jobs.forget(_job(visit))
    return await _back(visit)


def _job(visit: Visit) -> Job:
    if (job := visit.desk.jobs.by_id.get(visit.request.path_params["job"])) is None:
        raise HTTPException(404)
    return job


async def _back(visit: Visit) -> Response:
    here = forms.text(await visit.request.form(), "here").removeprefix("/")
    return RedirectResponse(f"{visit.desk.base}/{here}", 303)
