"""The app and the service, each started as a user does and then asked over HTTP."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np
from timing import timed


@contextmanager
def _started(*arguments, **environment):
    """A client for the address that the command prints."""
    line = [sys.executable, "-m", "tastemix", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, env=os.environ | environment, **pipes) as server:
        try:
            found = filter(
                None, (re.search(r"http://127\.0\.0\.1:\S*[\d/]", said) for said in server.stdout)
            )
            options = {"follow_redirects": True, "timeout": 120, "trust_env": False}
            with httpx.Client(base_url=next(found)[0], **options) as client:
                yield client
        finally:
            server.terminate()


def _shown(client, method, address, **form):
    """Follow a page's progress, as its script does, until the page itself has come."""
    page = client.request(method, address, **form).raise_for_status()
    while job := re.search(r'data-job="(.*?)" data-then="(.*?)"', page.text):
        while not client.get(page.url.join(job[1])).json()["done"]:
            pass
        page = client.get(page.url.join(job[2])).raise_for_status()
    assert " did not work" not in page.text


def in_the_app(path, reading, fitting, pause, **environment):
    """Seconds for each step of a study, whose user takes `pause` seconds to pick the file."""
    with _started("app", "--no-browser", **environment) as client, path.open("rb") as file:
        time.sleep(pause)
        show, count = partial(_shown, client), fitting.get("segments")
        form = {"how": "exactly" if count else "", "exactly": count, "model": fitting.get("model")}

        def upload():
            show("POST", "open", files={"files": file})
            for answer in reading.items():
                show("POST", "1/data/answer", data={"answer": json.dumps(answer)})

        steps = {
            "open": upload,
            "fit": partial(show, "POST", "1/fit", data=form),
            "report": partial(show, "GET", "1/results"),
            "first table": partial(show, "GET", "1/tables"),
            "workbook": lambda: client.get("1/download/workbook.xlsx").raise_for_status(),
        }
        return {name: timed(step, 1)[0] for name, step in steps.items()}


def in_the_service(model, histories):
    """Seconds to start, then the median and the 99th percentile of each route in milliseconds."""
    began = time.perf_counter()
    with _started("serve", model, "--port=0") as client:
        client.get("health").raise_for_status()
        row = {"start, s": time.perf_counter() - began}
        for route in ("assign", "recommend"):
            bodies = [json.dumps({"history": history}, default=str) for history in histories]
            ask = partial(client.post, route, headers={"content-type": "application/json"})
            times = [
                timed(lambda b=b, ask=ask: ask(content=b).raise_for_status(), 1)[0] for b in bodies
            ]
            row[route], row[f"{route}, 99th"] = 1_000 * np.quantile(times, [0.5, 0.99])
        return row
