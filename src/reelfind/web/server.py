"""Serve the app, and tell only its owner how to get in."""

import html
import os
import socket
import stat
import sys
import threading
import webbrowser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress

import uvicorn

from reelfind.errors import InputError
from reelfind.library import Library
from reelfind.web.app import create_app
from reelfind.web.background import warm_up
from reelfind.web.guard import is_loopback
from reelfind.web.scratch import scratch_folder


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
    """Serve until interrupted. It makes a token and prints it in the address; `token` is accepted too."""
    warming = threading.Thread(target=warm_up, args=[library])
    with listening(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        app = create_app(library, token, local=is_loopback(bound))
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{port}/?token={app.state.token}"
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
        with (
            suppress(KeyboardInterrupt),
            server.capture_signals(),
            _browser_at(address) if open_browser else nullcontext(),
            ThreadPoolExecutor() as threads,
        ):
            _print_privately(f"Serving {library.path} at {address}\nPress Ctrl-C to stop.")
            warming.start()
            # In a notebook, this thread has an event loop already.
            serving = threads.submit(server.run, [listener])
            while not serving.done():
                wait([serving], timeout=0.2)  # on Windows, no signal ends a wait
            serving.result()
    if warming.is_alive():
        warming.join()  # a model that is still running would crash the interpreter's exit


def _print_privately(message: str) -> None:
    """Where standard error goes to a file, other accounts lose the right to read it first."""
    with suppress(OSError):  # a notebook's stream has no file, and a log may be another account's
        mode = os.fstat(sys.stderr.fileno()).st_mode
        if os.name == "posix" and stat.S_ISREG(mode):
            os.fchmod(sys.stderr.fileno(), mode & stat.S_IRWXU)
    print(message, file=sys.stderr, flush=True)


@contextmanager
def _browser_at(address: str) -> Iterator[None]:
    """Every account can read a command line, so the browser is given a private file that leads on."""
    with scratch_folder() as folder:
        page, link = folder / "open.html", html.escape(address)
        page.touch(0o600)
        page.write_text(
            f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={link}">'
            f'<title>reelfind</title><a href="{link}">Open reelfind</a>',
            encoding="utf-8",
        )
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
