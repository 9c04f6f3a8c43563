"""The app on a free local port, and a real browser: for tests, the benchmark and the README's picture."""

import shutil
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from reelfind.web.app import create_app
from reelfind.web.server import listening

TOKEN = "sesame"
_UNWANTED = ("gpu", "quic", "background-networking", "component-update", "sync")


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    flags = [*(f"--disable-{name}" for name in _UNWANTED), "--no-first-run"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path(), args=flags) as browser,
    ):
        yield browser


def client_of(library):
    """A program that has the token, without a socket."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return TestClient(create_app(library, TOKEN), base_url="http://127.0.0.1:8765", headers=headers)


@contextmanager
def served(library, port=0):
    """Yields the app's address, to which a page's first visit must add `?token=TOKEN`."""
    server = uvicorn.Server(uvicorn.Config(create_app(library, TOKEN), log_level="warning"))
    with listening("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
