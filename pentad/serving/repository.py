"""Polls the model directory, and keeps the highest loadable version of each model loaded.

Servables are swapped on the event loop, and a request looks up its servable and joins its queue with no `await` in
between. So when a servable is closed, all of its requests are already in its queue, and it runs them first.
"""

import asyncio
import dataclasses
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

from pentad.artifacts.loading import SAMPLE_MODEL_WARNING
from pentad.console import log
from pentad.runtime.memory import release_memory
from pentad.serving.metrics import ServerMetrics
from pentad.serving.model_discovery import find_models, fingerprint_directory
from pentad.serving.servable import Servable
from pentad.serving.session import extract_error_message

POLL_INTERVAL_SECONDS = 0.5


@dataclasses.dataclass
class VersionState:
    """The load state of one version of a model.

    Attributes:
        servable: The loaded version, while it is the live one.
        is_loading: Whether a load is in progress.
        error_message: Why the last load failed, or "".
        attempted_fingerprint: The fingerprint of the version's files at the last load attempt.
        polled_fingerprint: The fingerprint of the version's files at the last poll.
    """

    servable: Servable | None = None
    is_loading: bool = False
    error_message: str = ""
    attempted_fingerprint: Hashable = None
    polled_fingerprint: Hashable = None

    def get_status(self) -> dict[str, Any]:
        """Returns the `state` and `status` fields of TensorFlow Serving's `ModelVersionStatus`."""
        state = "AVAILABLE" if self.servable else "LOADING" if self.is_loading else "END"
        message = self.error_message if state == "END" else ""
        return {"state": state, "status": {"error_code": "UNKNOWN" if message else "OK", "error_message": message}}


class ModelRepository:
    """The models under one directory.

    Args:
        model_root: The directory to poll.
        load_servable: Loads a version, given the model name, the version number and the SavedModel directory. It is
            called outside the event loop's thread.
        metrics: Receives the live versions and the load failures.

    Attributes:
        version_states: The state of every version that has been polled, by model name and version number.
        servables: The live version of each model, by model name.
    """

    def __init__(
        self, model_root: Path, load_servable: Callable[[str, int, Path], Servable], metrics: ServerMetrics
    ) -> None:
        self._model_root = model_root
        self._load_servable = load_servable
        self._metrics = metrics
        self.version_states: dict[str, dict[int, VersionState]] = {}
        self.servables: dict[str, Servable] = {}

    async def poll_models(self) -> None:
        """Calls `refresh_models` every `POLL_INTERVAL_SECONDS` until it is cancelled."""
        last_error_message = ""
        while True:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            try:
                await self.refresh_models(require_stable_files=True)
                last_error_message = ""
            except OSError as error:  # A failure to list the directory does not mean that its models were removed.
                if str(error) != last_error_message:
                    log.warning(f"Cannot list the models, so the loaded ones are kept: {error}")
                last_error_message = str(error)

    async def refresh_models(self, require_stable_files: bool = False) -> None:
        """Loads new and changed versions, and unloads removed models.

        Args:
            require_stable_files: Whether to load a version only if its files are unchanged since the previous call,
                because a copy may still be in progress.
        """
        models = await asyncio.to_thread(find_models, self._model_root)
        names = sorted(models.keys() | self.servables.keys())
        await asyncio.gather(*(self._refresh_model(name, models.get(name, {}), require_stable_files) for name in names))

    async def _refresh_model(self, name: str, version_paths: Mapping[int, Path], require_stable_files: bool) -> None:
        if not version_paths:
            log.info(f"{name} has no version left, and is no longer served.")
            return await self._swap_servable(name, None)
        for version in sorted(version_paths, reverse=True):
            state = self.version_states.setdefault(name, {}).setdefault(version, VersionState())
            previous_fingerprint = state.polled_fingerprint
            state.polled_fingerprint = await asyncio.to_thread(fingerprint_directory, version_paths[version])
            if state.polled_fingerprint != state.attempted_fingerprint or not (state.servable or state.error_message):
                if require_stable_files and state.polled_fingerprint != previous_fingerprint:
                    return
                await self._load_version(name, version, version_paths[version], state)
            if state.servable:
                return

    async def _load_version(self, name: str, version: int, saved_model_path: Path, state: VersionState) -> None:
        state.is_loading, state.attempted_fingerprint = True, state.polled_fingerprint
        try:
            servable = await asyncio.to_thread(self._load_servable, name, version, saved_model_path)
        except Exception as error:  # Corrupt files raise exceptions of many types.
            state.error_message = extract_error_message(error)
            self._metrics.load_failures.labels(name).inc()
            log.warning(
                f"{name}: version {version} failed to load, and is skipped until it changes. {state.error_message}"
            )
            return
        finally:
            state.is_loading = False
        state.error_message = ""
        sample_warning = f" {SAMPLE_MODEL_WARNING}" if servable.metadata.get("sample") else ""
        log.info(f"{name}: serving version {version}.{sample_warning}")
        await self._swap_servable(name, servable)

    async def _swap_servable(self, name: str, new_servable: Servable | None) -> None:
        if old_servable := self.servables.pop(name, None):
            self.version_states[name][old_servable.version].servable = None
        if new_servable:
            self.servables[name] = self.version_states[name][new_servable.version].servable = new_servable
            self._metrics.set_model_gauges(name, new_servable.version, new_servable.batcher.count_queued_requests)
        else:
            self._metrics.remove_model_gauges(name)
        if old_servable:
            await asyncio.to_thread(old_servable.close)
            del old_servable  # Lets `release_memory` collect its graph.
        await asyncio.to_thread(release_memory)
