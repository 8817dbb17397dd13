"""The first page, and the ways to begin a study."""

from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tastemix.web import script
from tastemix.web.pages import forms
from tastemix.web.pages.visit import Diverted, Visit
from tastemix.web.recipes import DATA, MODEL, SIDE_FILES, Upload
from tastemix.web.studies import Study, store

# Each example's heading, what it is, and its files with their uses.
EXAMPLES = {
    "drinks": ("Rankings", "600 people's top three of eight drinks.", {"drinks.csv": DATA}),
    "maxdiff": ("MaxDiff", "The best and worst of ten hotel features.", {"maxdiff.csv": DATA}),
    "holidays": (
        "Conjoint",
        "Choices among holidays, with a design file.",
        {"holidays.csv": DATA, "holidays-design.csv": "design", "holidays-levels.csv": "levels"},
    ),
    "shop": (
        "A shop's log",
        "Half a year of 400 customers' purchases.",
        {"orders.csv": DATA, "products.csv": "items"},
    ),
    "ward": ("Ballots", "A ranked-choice election in one ward.", {"ward.csv": DATA}),
}


async def page(visit: Visit) -> Response:
    return visit.page("start", examples=EXAMPLES, studies=list(visit.desk.studies.values()))


async def open_files(visit: Visit) -> Response:
    paths = await uploaded(visit)
    await take_in(visit, study := visit.desk.new_study(), paths)
    return visit.go("data", study)


async def open_example(visit: Visit) -> Response:
    if (example := EXAMPLES.get(forms.text(await visit.request.form(), "example"))) is None:
        raise HTTPException(404)
    folder = await visit.awaited("examples.draw")
    study = visit.desk.new_study()
    study.add(Upload(folder / name, use) for name, use in example[2].items())
    return visit.go("data", study)


async def place_people(visit: Visit) -> Response:
    """Begin another study with this one's model."""
    paths = await uploaded(visit)
    name = script.prefix_of(visit.model.reading) + script.SAVED  # as it is downloaded
    saved = await visit.awaited("files.saved", visit.model, name)
    (study := visit.desk.new_study()).add([Upload(saved, MODEL)])
    await take_in(visit, study, paths)
    return visit.go("data", study)


async def uploaded(visit: Visit) -> list[Path]:
    files = [
        (file.filename, file.file)
        for file in (await visit.request.form()).getlist("files")
        if isinstance(file, UploadFile) and file.filename
    ]
    if not files:
        raise Diverted(visit.page("lost", 400, problem="No file was chosen."))
    return await run_in_threadpool(store, visit.desk.folder, files)


async def take_in(visit: Visit, study: Study, paths: list[Path], use: str = "") -> None:
    """Add files to a study, for the `use` that was asked for or else for what they seem to be."""
    study.add(Upload(path, MODEL) for path in paths if path.suffix.lower() == ".tmx")
    tables = [path for path in paths if path.suffix.lower() != ".tmx"]
    uploads = [Upload(path, use if use in SIDE_FILES else DATA) for path in tables]
    if not use and tables and len(tables) + len(study.reading.paths(DATA)) > 1:
        await (job := visit.desk.jobs.get("arranging.arrange", study.reading, tables)).wait(None)
        uploads = job.outcome.value or uploads
    study.add(uploads)
