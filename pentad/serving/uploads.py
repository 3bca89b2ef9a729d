"""Processes an uploaded file with a command of the task that the model's metadata names.

The command runs in a subprocess, so the file is read and written exactly as on the command line, its memory is freed
on exit, and it can be killed.
"""

import asyncio
import re
import shutil
import sys
import tempfile
import urllib.parse
from pathlib import Path

from starlette.datastructures import QueryParams
from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from pentad.errors import InputError
from pentad.plugins import load_task_plugins
from pentad.serving.http_error import HTTPError
from pentad.serving.limits import Limits
from pentad.serving.servable import Servable
from pentad.serving.transport import Request, stream_body

MAX_CONCURRENT_UPLOADS = 2
DEFAULT_COMMAND = "predict"
# The allowed suffixes of the output file. A command rejects those that it cannot write.
OUTPUT_FORMATS = ("xlsx", "csv", "jsonl", "html", "graphml")
_UNSAFE_FILE_NAME_CHARACTERS = re.compile(r"[^\w.\- ]")


class _TemporaryFileResponse(FileResponse):
    """Deletes the file's parent directory after the download, also if the download fails."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            shutil.rmtree(Path(self.path).parent, ignore_errors=True)


class UploadHandler:
    """Handles `POST /files/NAME`.

    Args:
        limits: Provides `max_file` and `max_file_time`.
        device_option: The `--device` value of the commands, "cpu" or "gpu".
    """

    def __init__(self, limits: Limits, device_option: str) -> None:
        self._limits = limits
        self._device_option = device_option
        self._active_upload_count = 0
        self._task_plugins = load_task_plugins()

    async def handle_request(self, request: Request, servable: Servable) -> Response:
        """Runs a command on the file in a request's body.

        Args:
            request: Its query may have `command`, `format`, `name`, `column` and `encoding`.
            servable: The model to pass to the command.

        Returns:
            The command's output file, with the end of its standard error in the header `Pentad-Messages`.

        Raises:
            HTTPError: 400 for an invalid query or file, 413 above `max_file`, 500 if the command crashes, 503 above
                `MAX_CONCURRENT_UPLOADS`, and 504 after `max_file_time`.
        """
        query = QueryParams(request.query_string)
        command, output_format = query.get("command", DEFAULT_COMMAND), query.get("format", "xlsx")
        allowed_commands = self._list_allowed_commands(servable)
        if command not in allowed_commands or output_format not in OUTPUT_FORMATS:
            raise HTTPError(
                f"The command must be {' or '.join(allowed_commands)}, "
                f"and the format one of {', '.join(OUTPUT_FORMATS)}."
            )
        if self._active_upload_count >= MAX_CONCURRENT_UPLOADS:
            raise HTTPError(f"The server is already processing {MAX_CONCURRENT_UPLOADS} files. Retry later.", 503)
        # In a subdirectory, no file name can be mistaken for an option, the output file or a Python module.
        input_path = Path("upload", _sanitize_file_name(query.get("name", "")))
        output_name = f"results.{output_format}"
        arguments = [
            servable.metadata["task"],
            command,
            str(servable.saved_model_path.resolve()),
            str(input_path),
            f"--out={output_name}",
            *_build_reader_options(query),
            f"--device={self._device_option}",
        ]
        working_directory = Path(tempfile.mkdtemp(prefix="pentad-"))
        self._active_upload_count += 1
        try:
            async with asyncio.timeout(self._limits.max_file_time):
                await self._save_upload(request, working_directory / input_path)
                stderr_text = await _run_command(request, arguments, working_directory)
        except BaseException as error:
            shutil.rmtree(working_directory, ignore_errors=True)
            if isinstance(error, TimeoutError):
                message = f"The file timed out after {self._limits.max_file_time} seconds. Use the command line for it."
                raise HTTPError(message, 504) from None
            raise
        finally:
            self._active_upload_count -= 1
        return _TemporaryFileResponse(
            working_directory / output_name,
            headers={
                "pentad-messages": urllib.parse.quote(stderr_text[-600:]),
                "pentad-version": str(servable.version),
            },
            filename=f"{input_path.name.partition('.')[0]}-{output_name}",
        )

    def _list_allowed_commands(self, servable: Servable) -> list[str]:
        plugin = self._task_plugins.get(servable.metadata.get("task", ""))
        if plugin is None:
            raise HTTPError(f"{servable.name} was not exported by a pentad task, so no command can process a file.")
        return [DEFAULT_COMMAND, *(name for name in plugin.signature_commands if name in servable.signatures)]

    async def _save_upload(self, request: Request, path: Path) -> None:
        path.parent.mkdir()
        with path.open("wb") as file:
            await stream_body(request, file.write, self._limits.max_file, "--max-file", self._limits.max_file_time)


def _sanitize_file_name(file_name: str) -> str:
    return _UNSAFE_FILE_NAME_CHARACTERS.sub("_", file_name)[-50:].strip(". ") or "file"


def _build_reader_options(query: QueryParams) -> list[str]:
    options = [f"--{name}={value}" for name in ("column", "encoding") for value in query.getlist(name) if value]
    if any("\0" in option for option in options):
        raise HTTPError("The query parameter column or encoding contains a null character.")
    return options


async def _run_command(request: Request, arguments: list[str], working_directory: Path) -> str:
    """Runs `pentad` with `arguments` and returns its standard error. It is killed if the client disconnects."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-X", "utf8", "-m", "pentad", *arguments),
        cwd=working_directory,
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    process_task = asyncio.create_task(process.communicate())
    disconnect_task = asyncio.ensure_future(request.receive())  # After the body, the only message is a disconnect.
    try:
        await asyncio.wait([process_task, disconnect_task], return_when=asyncio.FIRST_COMPLETED)
    finally:
        disconnect_task.cancel()
        if process.returncode is None:
            process.kill()
        stderr_text = (await process_task)[1].decode(errors="replace").strip()
    if process.returncode == InputError.exit_status:
        raise HTTPError(stderr_text.rpartition("\n")[2].removeprefix("pentad: "))
    if process.returncode:
        raise HTTPError(f"The command exited with status {process.returncode}. {stderr_text[-300:]}", 500)
    return stderr_text
