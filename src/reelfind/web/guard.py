"""Who may talk to the server: whoever has a token, unless the request comes from another site's page.

There are no cookies, because a browser sends a host's cookies to every port of it, and so to other accounts'
servers. The app keeps its token in local storage, which belongs to one port, and sends it with each request.
"""

import ipaddress
import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_UPLOAD = 100_000_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """`public` paths need no token. With `local`, requests must call the server by a loopback name."""

    def __init__(self, app: ASGIApp, tokens: Collection[str], public: Collection[str], local: bool) -> None:
        self._app, self._tokens, self._public, self._local = app, tokens, public, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        answer = None
        if scope["type"] == "http":
            request = Request(scope)
            answer = (
                self._refuse_other_names(request)
                or _refuse_other_sites(request)
                or self._refuse_strangers(request)
                or _refuse_large(request)
            )
        await (answer or self._app)(scope, receive, send_with_headers)

    def _refuse_other_names(self, request: Request) -> Response | None:
        """Another site can point its own name at 127.0.0.1, but the browser then sends that name."""
        host = request.headers.get("host", "")
        name, _, port = host.rpartition(":")
        if not self._local or is_loopback((name if port.isdecimal() else host).strip("[]").lower()):
            return None
        return _refusal(403, "Open the app as 127.0.0.1 or localhost.")

    def _refuse_strangers(self, request: Request) -> Response | None:
        given = [request.headers.get("authorization", "").removeprefix("Bearer ")]
        if request.method == "GET":
            if request.scope["path"] in self._public:
                return None
            given.append(request.query_params.get("token", ""))  # pictures and video cannot send a header
        if any(
            secrets.compare_digest(one.encode(), token.encode()) for one in given for token in self._tokens
        ):
            return None
        refusal = _refusal(401, "Open the address, with its token, that `reelfind serve` printed.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal


def _refuse_other_sites(request: Request) -> Response | None:
    """A link on another site may open the app's page, and do nothing else."""
    headers, origin = request.headers, request.headers.get("origin")
    own = origin is None or origin.partition("://")[2] == headers.get("host")
    own &= headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if own or (request.method == "GET" and request.scope["path"] == "/"):
        return None
    return _refusal(403, "Requests from other sites are refused.")


def _refuse_large(request: Request) -> Response | None:
    if "transfer-encoding" in request.headers:
        return _refusal(411, "An upload must state its length.")
    if int(request.headers.get("content-length", 0)) > LARGEST_UPLOAD:
        return _refusal(413, f"An upload may have at most {LARGEST_UPLOAD // 10**6} MB.")
    return None


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)
