"""The command line. Its files only turn arguments into calls, and import nothing heavy to do so."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import NoReturn

from tastemix import temporary
from tastemix.cli import streams
from tastemix.cli.spelling import as_flag
from tastemix.errors import InputError, listed, logger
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
    except UnusedCliTokensError as error:
        extra = listed(error.unused_tokens or ())
        return _refuse(f"This command has no place for {extra}. Add --help to see what it takes.")
    except InputError as error:
        return _refuse(worded(error.parts, as_flag))
    except CycloptsError as error:
        return _refuse(error)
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
    outlet = streams.protect()
    for stop in _stopping_signals():
        signal.signal(stop, _stop)
    worker = Thread(target=lambda: codes.append(run(sys.argv[1:])), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    sys.stdout.flush()
    if outlet.problem and codes == [0]:
        codes = [_refuse(f"Cannot write to standard output: {outlet.problem}.")]
    gc.freeze()  # spares the last collection, which would walk them all
    sys.exit(codes[0] if codes else 1)


def _stopping_signals() -> list[signal.Signals]:
    """Ctrl-C, `kill`, and a closed terminal or Ctrl-Break unless ignored, as under `nohup`."""
    others = [getattr(signal, name) for name in ("SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    heeded = [number for number in others if signal.getsignal(number) != signal.SIG_IGN]
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def _stop(number: int, _: object) -> NoReturn:
    temporary.discard_all()
    show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""
    with suppress(OSError):  # the terminal or the pipe may be what has gone
        os.write(2, show_cursor + b"Stopped.\n")
    os._exit(128 + number)
