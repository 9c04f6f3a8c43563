"""Find a model's weights, and keep the graphs built from them in the user's cache."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from reelfind.errors import InputError, LibraryError, MediaError, UnreachableError
from reelfind.media.files import open_file, replacing
from reelfind.types import Settings

_WEIGHTS = "model.safetensors"
_GRAPH_VERSION = 1
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


@dataclass(frozen=True)
class Model:
    repository: str
    revision: str
    """Fixed, so that a library made today finds its weights on a new machine years later."""
    towers: tuple[str, ...]
    other_files: tuple[str, ...] = ()

    def prepare(self, options: Settings, stored: Settings | None) -> Settings:
        """Have every graph ready, and return what identifies the weights."""
        named = options.get("models") or os.environ.get("REELFIND_MODELS")
        if stored and not named and self._is_built(stored["weights"]):
            return stored
        folder = self._in_folder(Path(named)) if named else self._downloaded()
        try:
            settings = {"model": self.repository, "weights": _digest(folder / _WEIGHTS)}
        except (MediaError, UnreachableError) as error:
            raise InputError(f"Cannot read {folder / _WEIGHTS}: {error}.") from error
        if not self._is_built(settings["weights"]):
            self._build(folder, settings["weights"])
        return settings

    def file(self, settings: Settings, name: str) -> Path:
        """A tower's graph or one of the other files, from the very weights that `settings` names."""
        if not self._is_built(settings["weights"]) and self.prepare({}, settings) != settings:
            raise LibraryError(
                f"The library was made with other weights of {self.repository} than those at hand. "
                "Set REELFIND_MODELS to the folder that has them."
            )
        return self._paths(settings["weights"])[name]

    def _paths(self, digest: str) -> dict[str, Path]:
        root = Path(os.environ.get("REELFIND_CACHE") or platformdirs.user_cache_path("reelfind"))
        folder = root / f"graphs-{_GRAPH_VERSION}" / digest
        graphs = {tower: folder / f"{tower}-{precision(tower)}.onnx" for tower in self.towers}
        return graphs | {name: folder / name for name in self.other_files}

    def _is_built(self, digest: str) -> bool:
        return all(path.is_file() for path in self._paths(digest).values())

    def _build(self, folder: Path, digest: str) -> None:
        from safetensors import SafetensorError

        from reelfind.channels.models.towers import build_tower

        for name, path in self._paths(digest).items():
            try:
                if name in self.towers:
                    content = build_tower(name, folder / _WEIGHTS, precision(name))
                else:
                    content = (folder / name).read_bytes()
            except SafetensorError as error:
                raise InputError(f"{folder / _WEIGHTS} does not hold {self.repository}: {error}.") from error
            try:
                with replacing(path) as unfinished:
                    unfinished.write_bytes(content)
            except InputError as error:
                raise InputError(f"{error} Set REELFIND_CACHE to a folder with room.") from error

    def _in_folder(self, root: Path) -> Path:
        folder = root / self.repository.partition("/")[2]
        for name in (_WEIGHTS, *self.other_files):
            if not (folder / name).is_file():
                raise InputError(f"The folder of models lacks {folder / name}, from {self.repository}.")
        return folder

    def _downloaded(self) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        constants.HF_HUB_DISABLE_TELEMETRY = True  # the program may have loaded the client before reelfind
        for name in (*self.other_files, _WEIGHTS):
            path = try_to_load_from_cache(self.repository, name, revision=self.revision)
            try:
                path = (
                    path
                    if isinstance(path, str)
                    else hf_hub_download(self.repository, name, revision=self.revision)
                )
            except Exception as error:  # the hub, its HTTP client and the disk each have their own
                raise UnreachableError(
                    f"Cannot download {self.repository} from huggingface.co ({type(error).__name__}). "
                    "Connect once, or name a folder with --models, or index without models: "
                    "--channels keypoints,motion."
                ) from error
        return Path(str(path)).parent


def _digest(weights: Path) -> str:
    """Of 4 KB in every 64 KB, which any retraining changes, and which takes no time to read."""
    digest = hashlib.sha256()
    with open_file(weights) as file:
        while block := file.read(4 << 10):
            digest.update(block)
            file.seek(60 << 10, os.SEEK_CUR)
    return digest.hexdigest()[:20]


@cache
def _gpu_providers() -> list[str]:
    import onnxruntime

    return [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]


def precision(tower: str) -> str:
    """The text tower's activations do not survive rounding, and GPU providers lack the 8-bit product."""
    return "float" if _gpu_providers() else "weights8" if tower == "siglip-text" else "int8"


@cache
def session(graph: Path) -> Any:
    import onnxruntime
    from loky import cpu_count

    # For Windows' own tracing, and for a program that loaded the runtime before reelfind.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or cpu_count())
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Otherwise a product with rounded weights is rewritten to round its activations as well.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(graph, options, providers=[*_gpu_providers(), "CPUExecutionProvider"])
