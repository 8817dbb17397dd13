"""Listening, and limiting what is listened to."""

import ipaddress
import socket
from collections.abc import Callable

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastemix.errors import InputError, notify, require
from tastemix.learning.options import whole
from tastemix.messages import Notice, Option


def run(app: ASGIApp, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until stopped. `announce` hears the address, once it takes connections."""
    uvicorn = require("uvicorn", "serve")
    port = whole("port", port, 0, 65_535)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another ",
            *(Option("host"), " or ", Option("port"), "."),
        ) from error
    with listener:
        # Without this, an answer's body waits some 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            fact = f"Anybody who can reach {address} can use this model: there are no passwords."
            advice = "To keep it to this machine, give ", Option("host", "127.0.0.1"), "."
            notify(Notice("service-exposed", fact, advice))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
        announce(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([listener])


class SizeLimit:
    """Refuses a body as soon as it is declared, or turns out, to be too large."""

    def __init__(self, app: ASGIApp, most: int) -> None:
        self._app, self._most = app, most

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = dict(scope.get("headers", ())).get(b"content-length", b"0")
        received = 0

        async def limited() -> Message:
            nonlocal received
            self._check(int(declared))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(received)
            return message

        await self._app(scope, limited, send)

    def _check(self, size: int) -> None:
        if size > self._most:
            problem = f"The request is over {self._most:,} bytes. Send a shorter history."
            raise HTTPException(413, [{"field": "body", "message": problem}])
