"""The life of a worker process: take a call, report its progress, and send back what came of it."""

import logging
import multiprocessing
import os
import signal
import tempfile
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple

from tastemix._kernels import ahead
from tastemix.errors import AmbiguousError, InputError, logger
from tastemix.web.recipes import Problem

_listeners: list[Callable[[str], None]] = []


class Outcome(NamedTuple):
    value: Any = None
    problem: Problem | None = None
    notices: tuple[str, ...] = ()


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.said: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.said.append(record.msg)


def tell(status: str) -> None:
    """Show a line of progress on the page that waits for this job."""
    for listener in _listeners:
        listener(status)


def problem_of(error: InputError) -> Problem:
    """An error as plain values."""
    if not isinstance(error, AmbiguousError) or not error.answers:
        return Problem(error.parts)
    meanings = getattr(error, "meanings", [""] * len(error.answers))
    parts = (error.problem,) if hasattr(error, "problem") else error.parts
    return Problem(parts, error.option, tuple(zip(error.answers, meanings, strict=True)))


def serve(pipe: Connection, folder: Path) -> None:
    """Answer calls for as long as the server lives."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal's Ctrl-C is meant for the server
    Thread(target=_end_with_the_server, daemon=True).start()
    tempfile.tempdir = str(folder)  # so that a large log's lines go when the uploads do
    lock = Lock()

    def send(message: str | Outcome) -> None:
        with lock:
            pipe.send(message)

    _listeners.append(send)
    # Kernels compile while the user looks for a file and checks how it was read.
    ahead.begin("choices", "extras", ahead.scene_of("rankings", is_open=True), "purchases")
    import_module("tastemix.web.work.fitting")
    try:
        while True:
            send(_outcome(*pipe.recv()))
    except (EOFError, OSError):
        os._exit(0)


def _outcome(function: str, *arguments: Any) -> Outcome:
    module, name = function.split(".")
    logger.addHandler(notices := _Notices())
    try:
        value = getattr(import_module(f"tastemix.web.work.{module}"), name)(*arguments)
        return Outcome(value, notices=tuple(dict.fromkeys(notices.said)))
    except InputError as error:
        return Outcome(problem=problem_of(error))
    except BaseException as error:  # a panic in Polars is no Exception
        traceback.print_exc()
        fault = f"tastemix failed here ({type(error).__name__}). The terminal has the details."
        return Outcome(problem=Problem((fault,)))
    finally:
        logger.removeHandler(notices)


def _end_with_the_server() -> None:
    """A fit must not run on after the server has been killed."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
