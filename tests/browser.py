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


_PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
# Without name lookups, Firefox reaches none of its own services.
_FIREFOX_SETTINGS = {"network.dns.disabled": True, "media.autoplay.default": 0}


def program(name):
    return next(filter(None, map(shutil.which, _PROGRAMS[name])), None)


def launch(playwright, name):
    """The system's own browser. Firefox is driven over WebDriver BiDi, which needs no special build."""
    if name == "firefox":
        return playwright.firefox.launch(
            channel="moz-firefox", executable_path=program(name), firefox_user_prefs=_FIREFOX_SETTINGS
        )
    flags = [*(f"--disable-{name}" for name in _UNWANTED), "--no-first-run"]
    return playwright.chromium.launch(executable_path=program(name), args=flags)


@contextmanager
def started(name="chromium"):
    with sync_playwright() as playwright, launch(playwright, name) as browser:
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
