"""Run graphs with ONNX Runtime, on an accelerator if one works."""

import logging
import os
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from reelfind.types import Array

_DIRECTML = "DmlExecutionProvider"
_ACCELERATORS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", _DIRECTML)
_WARNINGS, _FATAL_ERRORS = 2, 4  # the runtime's levels of logging
_directml_turn = threading.Lock()


def _runtime() -> Any:
    import onnxruntime

    # For Windows' own tracing, and for a program that loaded the runtime before reelfind.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Session:
    """A loaded graph, which any number of threads may run."""

    def __init__(self, graph: Path | bytes, accelerator: str | None) -> None:
        from loky import cpu_count

        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or cpu_count())
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Otherwise a product with rounded weights is rewritten to round its activations as well.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        # DirectML has no memory patterns, and takes one call at a time, even on different graphs.
        options.enable_mem_pattern = accelerator != _DIRECTML
        self._turn = _directml_turn if accelerator == _DIRECTML else nullcontext()
        providers = [accelerator, "CPUExecutionProvider"] if accelerator else ["CPUExecutionProvider"]
        with self._turn:
            self._loaded = runtime.InferenceSession(
                graph, options, providers=providers, enable_fallback=False
            )
        self.provider: str = self._loaded.get_providers()[0]
        self.metadata: dict[str, str] = self._loaded.get_modelmeta().custom_metadata_map

    def run(self, outputs: list[str] | None, inputs: dict[str, Array]) -> list[Array]:
        with self._turn:
            return list(self._loaded.run(outputs, inputs))


@cache
def session(graph: Path) -> Session:
    return Session(graph, accelerator())


def precision(tower: str) -> str:
    """The text tower's activations do not survive rounding, and accelerators lack the 8-bit product."""
    return "float" if accelerator() else "weights8" if tower == "siglip-text" else "int8"


@cache
def accelerator() -> str | None:
    """The first provider that runs a graph here. The runtime lists all that it was built with."""
    return next(filter(_works, _listed_accelerators()), None)


@cache
def warn_of_unusable_accelerator() -> None:
    """Once for each process."""
    if (listed := _listed_accelerators()) and not accelerator():
        logging.getLogger(__name__).warning(
            "The models run on the processor, because ONNX Runtime's %s does not start. "
            "Its driver, its libraries or its device may be missing.",
            listed[0],
        )


def _listed_accelerators() -> list[str]:
    return [name for name in _ACCELERATORS if name in _runtime().get_available_providers()]


def _works(provider: str) -> bool:
    from reelfind.channels.models.graph import Graph

    graph, matrix = Graph("float", "Gelu"), np.eye(2, dtype=np.float32)
    product = graph.model({"product": graph.node("MatMul", graph.input("matrix", matrix.shape), matrix)})
    _runtime().set_default_logger_severity(_FATAL_ERRORS)
    try:
        trial = Session(product, provider)
        trial.run(None, {"matrix": matrix})
    except Exception:  # the runtime's errors share no narrower base
        return False
    finally:
        _runtime().set_default_logger_severity(_WARNINGS)
    return trial.provider == provider  # without a provider's libraries, the runtime just leaves it out
