"""Starting the app, and leaving nothing behind when it stops."""

import secrets
import socket
import tempfile
import webbrowser
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn

from tastemix import temporary
from tastemix.errors import InputError
from tastemix.messages import Option
from tastemix.web.guard import Guard
from tastemix.web.jobs import Jobs
from tastemix.web.pages import create_app
from tastemix.web.pages.visit import Desk
from tastemix.web.script import AsCommands

HOST = "127.0.0.1"


def run(port: int, browser: bool, announce: Callable[[str], None], commands: AsCommands) -> None:
    """Serve until stopped. `announce` hears the address, once it takes connections."""
    with _listen(port) as listener:
        folder = Path(tempfile.mkdtemp(prefix="tastemix-app-"))  # which only its owner can enter
        temporary.track(folder, swept=True)
        token, jobs = secrets.token_urlsafe(24), Jobs(folder)
        try:
            app = Guard(create_app(Desk(f"/{token}", folder, jobs, commands)), token)
            quiet = uvicorn.Config(
                app, log_level="warning", access_log=False, lifespan="off", ws="none"
            )
            announce(address := f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
            if browser:
                Thread(target=_open, args=(address, folder), daemon=True).start()
            uvicorn.Server(quiet).run([listener])
        finally:
            jobs.close()
            temporary.discard(folder)


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(Option("port"), f" must be from 0 to 65,535, not {port}.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        problem = f"Cannot listen on port {port} ({error.strerror}). Leave out "
        raise InputError(problem, Option("port"), " to take any that is free.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(address: str, folder: Path) -> None:
    """By way of a private file, since every user can read the browser's command line."""
    door = folder / "open.html"
    door.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">')
    webbrowser.open(door.as_uri())
