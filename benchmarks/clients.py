"""What a client asks of each kind of study: in Python, as commands, of the service and in the app.

With words as its arguments, it runs only the studies whose names hold one of them, or "designs".
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from servers import in_the_app, in_the_service
from studies import DESIGNS, STUDIES
from timing import command, once, table, timed

import tastemix as tm


def measure(study, folder):
    """A row for each of the tables of `main`, and the seconds of the study's own jobs."""
    path, model, page = folder / "data.csv", folder / "model.tmx", folder / "report.html"
    (rows := study.table()).write_csv(path)
    checking, found = once(partial(tm.check, path, **study.reading))
    fitting, fit = timed(partial(tm.fit, data := found.data, **study.fitting), 1)
    steps = {"check": checking, "fit": fitting, "save": timed(partial(fit.save, model), 1)[0]}
    jobs = {name: once(job)[0] for name, job in study.jobs(fit, data, rows).items()}
    steps["page"] = timed(partial(fit.report, page), 1)[0]
    steps["workbook"] = timed(partial(fit.report, page.with_suffix(".xlsx")), 1)[0]

    flags = " ".join(f"--{name} {value}" for name, value in study.reading.items())
    lines = {
        "check": f"check {path} {flags}",
        "a client's table": study.command.format(f"{model} {path}"),
    }
    commands = {name: timed(partial(command, line), 1)[0] for name, line in lines.items()}
    people = rows.head(20_000).partition_by(rows.columns[0], include_key=False)[:100]
    service = in_the_service(model, list(map(study.history, people)))
    return (steps, commands, service, in_the_app(path, study.reading, study.fitting, 1)), jobs


def main():
    words, results = sys.argv[1:] or [""], {}
    for name, study in STUDIES.items():
        if any(word in name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                results[name], jobs = measure(study, Path(folder))
            table([name, "s"], jobs.items())
    titles = "in Python, s", "whole process, s", "the service, one person, ms", "the app, s"
    for place, title in enumerate(titles if results else ()):
        rows = {name: parts[place] for name, parts in results.items()}
        table([title, *next(iter(rows.values()))], [(n, *row.values()) for n, row in rows.items()])
    if any(word in "designs" for word in words):
        table(["a design of 300 versions", "s"], [(n, once(job)[0]) for n, job in DESIGNS.items()])


if __name__ == "__main__":
    main()
