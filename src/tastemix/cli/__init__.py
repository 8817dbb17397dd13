"""The command line. Its files only turn arguments into calls, and import nothing heavy to do so."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from threading import Thread
from typing import NoReturn

from tastemix.cli.spelling import as_flag
from tastemix.errors import InputError, listed, logger
from tastemix.files import discard_temporary
from tastemix.messages import Notice, worded
from tastemix.text import harmless


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        said = record.msg.worded(as_flag) if isinstance(record.msg, Notice) else record.getMessage()
        print(harmless(f"Note: {said}"), file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit code: 2 for bad input."""
    from cyclopts import CycloptsError, UnusedCliTokensError

    from tastemix.cli.app import app_for

    logger.addHandler(notices := _Notices())
    try:
        app = app_for(arguments)
        app(arguments, print_error=False, exit_on_error=False, result_action="return_value")
        sys.stdout.flush()
    except UnusedCliTokensError as error:
        extra = listed(error.unused_tokens or ())
        return _refuse(f"This command has no place for {extra}. Add --help to see what it takes.")
    except InputError as error:
        return _refuse(worded(error.parts, as_flag))
    except CycloptsError as error:
        return _refuse(error)
    except BrokenPipeError:  # whoever reads our output, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        logger.removeHandler(notices)
    return 0


def _refuse(problem: object) -> int:
    print(harmless(f"Error: {problem}"), file=sys.stderr)
    return 2


def main() -> NoReturn:
    """The work runs beside the main thread, which stays free to obey Ctrl-C at once."""
    codes: list[int] = []
    gc.set_threshold(50_000, 20, 20)  # importing Numba makes many objects and hardly any garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label that the terminal lacks is spelled out
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop)
    worker = Thread(target=lambda: codes.append(run(sys.argv[1:])), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    gc.freeze()  # spares the last collection, which would walk them all
    sys.exit(codes[0] if codes else 1)


def _stop(number: int, _: object) -> NoReturn:
    discard_temporary()
    show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""
    os.write(2, show_cursor + b"Stopped.\n")
    os._exit(128 + number)
