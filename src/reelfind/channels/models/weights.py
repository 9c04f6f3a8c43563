"""Find a model's weights, and keep the graphs built from them in the user's cache."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reelfind.channels.models import runtime
from reelfind.channels.models.integrity import DamagedModelError, Published, check_source, damaged, keep, kept
from reelfind.errors import InputError, LibraryError, UnreachableError
from reelfind.folders import cache_folder
from reelfind.types import Settings

WEIGHTS = "model.safetensors"
_GRAPH_VERSION = 2
_ORIGIN = "origin.txt"
"""Beside the graphs: the folder of models that they came from, and can be built from again."""


@dataclass(frozen=True)
class Model:
    repository: str
    revision: str
    """Fixed, so that a library made today finds its weights on a new machine years later."""
    towers: tuple[str, ...]
    files: tuple[Published, ...]
    """The weights, and any others that the model needs as they are."""

    def prepare(self, options: Settings, stored: Settings | None) -> Settings:
        """Have every graph ready, and return what identifies the weights."""
        runtime.warn_of_unusable_accelerator()
        return self._ready(options.get("models"), stored)

    def file(self, settings: Settings, name: str) -> Path:
        """A tower's graph or one of the other files, from the very weights that `settings` names."""
        place = self._places(settings["weights"])[name]
        if not kept(place) and self._ready(None, settings) != settings:
            raise LibraryError(
                f"The library was made with other weights of {self.repository} than those at hand. "
                "Set REELFIND_MODELS to the folder that has them. If they were damaged, index again."
            )
        if path := kept(place):
            return path
        raise InputError(f"{place.parent} does not keep what is written to it. Set REELFIND_CACHE elsewhere.")

    def _ready(self, named: str | Path | None, stored: Settings | None) -> Settings:
        if named := named or os.environ.get("REELFIND_MODELS"):
            folder = self._in_folder(Path(named)).absolute()
            settings = self._built_from(folder)
            if not _origin(settings["weights"]):
                with suppress(InputError):  # a cache that is complete may be read-only
                    keep(_graph_folder(settings["weights"]) / _ORIGIN, os.fsencode(folder))
            return settings
        if stored and not self._missing(stored["weights"]):
            return stored
        if stored and (origin := _origin(stored["weights"])):
            return self._built_from(origin)
        try:
            return self._built_from(self._downloaded(again=False))
        except DamagedModelError:  # the hub's folder is a cache too
            return self._built_from(self._downloaded(again=True))

    def _places(self, digest: str) -> dict[str, Path]:
        folder = _graph_folder(digest)
        graphs = {tower: folder / f"{tower}-{runtime.precision(tower)}.onnx" for tower in self.towers}
        return graphs | {file.name: folder / file.name for file in self.files if file.name != WEIGHTS}

    def _missing(self, digest: str) -> dict[str, Path]:
        return {name: place for name, place in self._places(digest).items() if not kept(place)}

    def _built_from(self, folder: Path) -> Settings:
        try:
            digest = _digest(folder / WEIGHTS)
            if missing := self._missing(digest):
                for file in self.files:
                    check_source(folder / file.name, file)
                for name, place in missing.items():
                    _keep(place, self._content(folder, name))
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or folder}: {error.strerror}.") from error
        return {"model": self.repository, "weights": digest}

    def _content(self, folder: Path, name: str) -> bytes:
        from safetensors import SafetensorError

        from reelfind.channels.models.towers import build_tower

        if name not in self.towers:
            return (folder / name).read_bytes()
        try:
            return build_tower(name, folder / WEIGHTS, runtime.precision(name))
        except (SafetensorError, ValueError) as error:
            raise damaged(folder / WEIGHTS, error) from error

    def _in_folder(self, root: Path) -> Path:
        folder = root / self.repository.partition("/")[2]
        for file in self.files:
            if not (folder / file.name).is_file():
                raise InputError(f"The folder of models lacks {folder / file.name}, from {self.repository}.")
        return folder

    def _downloaded(self, again: bool) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        constants.HF_HUB_DISABLE_TELEMETRY = True  # the program may have loaded the client before reelfind
        for name, *_ in self.files:
            path = try_to_load_from_cache(self.repository, name, revision=self.revision)
            try:
                if again or not isinstance(path, str):
                    path = hf_hub_download(
                        self.repository, name, revision=self.revision, force_download=again
                    )
            except Exception as error:  # the hub, its HTTP client and the disk each have their own
                raise UnreachableError(
                    f"{f'The downloaded copy of {self.repository} is damaged. ' if again else ''}"
                    f"Cannot download {self.repository} from huggingface.co ({type(error).__name__}). "
                    "Connect once, or name a folder with --models or REELFIND_MODELS, "
                    "or index without models: --channels keypoints,motion."
                ) from error
        return Path(str(path)).parent


def _graph_folder(digest: str) -> Path:
    return cache_folder() / f"graphs-{_GRAPH_VERSION}" / digest


def _keep(place: Path, content: bytes) -> None:
    try:
        keep(place, content)
    except InputError as error:
        raise InputError(f"{error} Set REELFIND_CACHE to a folder with room.") from error


def _origin(digest: str) -> Path | None:
    """The folder that was named for these weights, if it still has them."""
    with suppress(OSError):
        if note := kept(_graph_folder(digest) / _ORIGIN):
            folder = Path(os.fsdecode(note.read_bytes()))
            return folder if _digest(folder / WEIGHTS) == digest else None
    return None


def _digest(weights: Path) -> str:
    """Of 4 KB in every 64 KB, which any retraining changes, and which takes no time to read."""
    digest = hashlib.sha256()
    with weights.open("rb", buffering=0) as file:
        while block := file.read(4 << 10):
            digest.update(block)
            file.seek(60 << 10, os.SEEK_CUR)
    return digest.hexdigest()[:20]
