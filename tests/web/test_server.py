"""Privacy, cancelling and clearing up, on a real server."""

import http.client
import re
import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import httpx
import psutil

from tastemix.web.guard import MOST_BYTES


def eventually(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def long_fit(app, examples):
    """Begin a fit that would take minutes. Returns the address of its job, once it is fitting."""
    files = {"files": ("maxdiff.csv", (examples / "maxdiff.csv").read_bytes())}
    study = httpx.post(f"{app.address}open", files=files).next_request.url.join("fit")
    httpx.post(study, data={"how": "exactly", "exactly": 999})
    job = study.join(re.search('data-job="(.*?)"', httpx.get(study).text)[1])
    eventually(lambda: "Fitting" in httpx.get(job).json()["status"])
    return study, job


def test_nothing_is_served_without_the_token_and_the_right_name(app):
    address = urlsplit(app.address)
    origin = f"http://{address.netloc}"
    assert address.hostname == "127.0.0.1"
    listening = psutil.Process(app.process.pid).net_connections()
    assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
    for path in ("/", "/static/app.js", f"{address.path[:-2]}/", "/%C3%A9/"):
        refused = httpx.get(origin + path)
        assert (refused.status_code, address.path in refused.text) == (403, False)
    assert httpx.get(app.address, headers={"host": "rebound.example"}).status_code == 403
    from_another_port = {"sec-fetch-site": "same-site"}
    assert httpx.post(f"{app.address}example", headers=from_another_port).status_code == 403
    first = httpx.get(app.address)
    assert (first.status_code, first.headers["referrer-policy"]) == (200, "no-referrer")
    assert "set-cookie" not in first.headers
    assert [folder.stat().st_mode & 0o077 for folder in app.temporary.iterdir()] == [0]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(app):
    address = urlsplit(app.address)
    link = http.client.HTTPConnection(address.netloc)
    link.request("POST", f"{address.path}open", headers={"content-length": MOST_BYTES + 1})
    answer = link.getresponse()
    assert (answer.status, b"2 GB" in answer.read()) == (413, True)
    link.close()
    assert "Up to 2 GB" in httpx.get(app.address).text
    assert (
        httpx.post(f"{app.address}open", content=iter([b"of no stated length"])).status_code == 411
    )


def test_cancel_ends_the_process_and_so_does_killing_the_app(app, examples):
    def family():
        return [p for p in psutil.Process(app.process.pid).children() if not is_over(p)]

    study, job = long_fit(app, examples)
    (worker,) = [child for child in family() if "spawn_main" in " ".join(child.cmdline())]
    httpx.post(f"{job}/cancel")
    eventually(lambda: is_over(worker), 10)
    eventually(lambda: "You stopped this" in httpx.get(study).text)

    long_fit(app, examples)
    children = family()
    app.process.kill()
    eventually(lambda: all(map(is_over, children)), 20)
    assert list(app.temporary.iterdir()) == []


def test_the_token_is_on_no_command_line_and_a_signal_removes_the_uploads(launch, tmp_path):
    told, browser = tmp_path / "told", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}.new; mv {told}.new {told}')
    browser.chmod(0o700)
    with launch(BROWSER=str(browser)) as app:
        httpx.post(f"{app.address}open", files={"files": ("../../a.csv", b"x")})
        assert [
            path.relative_to(app.temporary).parts[2:] for path in app.temporary.rglob("*.csv")
        ] == [("a.csv",)]
        eventually(told.exists, 20)
        lines = [child.cmdline() for child in psutil.Process(app.process.pid).children()]
        assert urlsplit(app.address).path.strip("/") not in f"{told.read_text()} {lines}"
        with open(urlsplit(told.read_text().strip()).path) as door:  # noqa: PTH123
            assert app.address in door.read()
        app.process.send_signal(signal.SIGTERM)
        app.process.wait()
        assert list(app.temporary.iterdir()) == []


def test_a_port_in_use_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Leave out --port" in command(f"app --port {taken.getsockname()[1]}", 2).err


def test_the_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert "'app' extra" in command("app", 2).err
