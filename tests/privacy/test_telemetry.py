"""The dependencies' switches, in processes that start with all of them on."""

import subprocess
import sys

import pytest
from care.rig import ENVIRONMENT

SWITCHES = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_XET_TELEMETRY_ENABLED": "0"}

# A cluster's worker knows of reelfind only through the task that it unpickles.
AS_A_WORKER = """
import os, pickle, sys
children = pickle.loads(b"creelfind.indexing.workers\\nChildren\\n.")()
assert not {"onnxruntime", "huggingface_hub"} & set(sys.modules)
for name in sys.argv[1:]:
    print(os.getenv(name), children.run(os.getenv, name))
"""
TRACED = """
import sys, unittest.mock
from fastapi.testclient import TestClient
from opentelemetry import trace
from reelfind import Library
from reelfind.web.app import create_app
import fastapi
for app in create_app(Library(sys.argv[1])), fastapi.FastAPI():
    provider = unittest.mock.MagicMock()
    trace.get_tracer_provider = lambda: provider
    TestClient(app, raise_server_exceptions=False).get("/docs")
    print(provider.get_tracer.called)
"""


def printed(script, *arguments):
    switched_on = {name: str(1 - int(value)) for name, value in SWITCHES.items()}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, env=ENVIRONMENT | switched_on, text=True).splitlines()


def test_telemetry_is_off_in_a_worker_and_its_child_before_anything_loads():
    assert printed(AS_A_WORKER, *SWITCHES) == [f"{value} {value}" for value in SWITCHES.values()]


def test_the_app_reports_no_request_to_a_collector_though_a_plain_one_does(tmp_path):
    pytest.importorskip("fastapi.telemetry")
    assert printed(TRACED, tmp_path) == ["False", "True"]
