"""Put the app together and serve it."""

import asyncio
import json
import mimetypes
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from reelfind import __version__
from reelfind.errors import InputError, ReelfindError
from reelfind.library import Library
from reelfind.web.background import Indexer, warm_up
from reelfind.web.guard import Guard, is_loopback
from reelfind.web.routes import detectors, exports, footage, media, pictures, searches
from reelfind.web.running import Runner

_STATIC = Path(__file__).with_name("static")


class AsciiJSON(JSONResponse):
    """Escapes carry file names that are not valid Unicode to the browser and back."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def create_app(library: Library, token: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        tidying = asyncio.create_task(_release_old_states(library))
        yield
        tidying.cancel()
        app.state.indexer.stop()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="reelfind",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        default_response_class=AsciiJSON,
        lifespan=lifespan,
        # Otherwise requests, with the names of files, go to any OpenTelemetry collector that is set up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.library, app.state.indexer, app.state.runner = library, Indexer(library), Runner(library)
    app.add_middleware(Guard, token=token)
    for routes in (footage, media, pictures, searches, detectors, exports):
        app.include_router(routes.router, prefix="/api")

    @app.exception_handler(ReelfindError)
    def explain(_: Request, error: ReelfindError) -> JSONResponse:
        return AsciiJSON({"detail": str(error)}, 400 if isinstance(error, InputError) else 409)

    @app.exception_handler(RequestValidationError)
    def explain_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return AsciiJSON({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)

    @app.get("/docs", include_in_schema=False)
    def documentation() -> FileResponse:
        return FileResponse(_STATIC / "docs.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    app.openapi()  # builds every route's models now, which FastAPI cannot do in several threads at once
    return app


async def _release_old_states(library: Library) -> None:
    """Otherwise an idle server would keep on disk what the command line has removed."""
    while True:
        await asyncio.sleep(10)
        with suppress(ReelfindError):
            await asyncio.to_thread(library.release)


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Try another --port.") from error
    # Accepted connections inherit it. Otherwise each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    library: Library,
    host: str = "127.0.0.1",
    port: int = 8765,
    open_browser: bool = False,
    token: str | None = None,
) -> None:
    """Serve until interrupted. Any address but this computer's own gets a token, made up if none is given."""
    token = token or (None if is_loopback(host) else secrets.token_urlsafe(24))
    listener = listening(host, port)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token)}" if token else "")
    print(f"Serving {library.path} at {address}\nPress Ctrl-C to stop.", file=sys.stderr, flush=True)
    config = uvicorn.Config(create_app(library, token), log_level="warning", timeout_graceful_shutdown=3)
    warming = threading.Thread(target=warm_up, args=[library])
    warming.start()
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    warming.join()  # a model that is still running would crash the interpreter's exit
