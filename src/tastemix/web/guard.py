"""The door: only a browser that was given the printed address gets any further.

The token is the first step of every path. It is not a cookie, since a browser sends those to every
port of 127.0.0.1, where another user may be listening.
"""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 2 * 10**9  # of the files that are dropped together
TOO_LARGE = f"The files come to more than {MOST_BYTES / 1e9:g} GB, which is the app's limit."

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; frame-ancestors 'self'; "
        "base-uri 'none'"
    ),
    "Cache-Control": "no-store",  # no answers stay on the disk, and Back shows how things stand now
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Refuses strangers and oversized uploads, and tells the browser to keep the rest private."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        token = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        # Any other name is one that a site has pointed at this machine (DNS rebinding).
        local = headers.get("host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        ours = scope["method"] == "GET" or headers.get("sec-fetch-site") in (None, "same-origin")
        if not (local and ours and compare_digest(token, self._token)):
            return PlainTextResponse("Open the whole address that `tastemix app` printed.", 403)
        if "transfer-encoding" in headers:  # a browser's form always states its length
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return PlainTextResponse(TOO_LARGE, 413)
        return None
