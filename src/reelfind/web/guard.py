"""Who may talk to the server: its own pages in a browser, and programs that can reach it rightfully."""

import ipaddress
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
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
    """With a token, whoever has it is let in. Without one, only those who call the server by a local name."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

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
            answer = self._admit(request) or _refuse_other_sites(request) or _refuse_large(request)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        name, _, port = (host if host.rpartition(":")[2].isdecimal() else f"{host}:80").rpartition(":")
        if self._token is None:
            # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
            local = is_loopback(name.strip("[]").lower())
            return None if local else _refusal(403, "Open the app as 127.0.0.1 or localhost.")
        cookie = f"reelfind-{int(port[:5])}"  # browsers share cookies between the ports of a host
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(request.cookies.get(cookie, "")) or self._is_token(bearer):
            return None
        return _refusal(401, "Open the address, with its token, that `reelfind serve` printed.")

    def _is_token(self, given: str) -> bool:
        return self._token is not None and secrets.compare_digest(given.encode(), self._token.encode())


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
