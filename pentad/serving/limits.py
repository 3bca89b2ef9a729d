"""The server's limits on request size, queue length and time."""

import dataclasses
from typing import Any

from pentad.errors import check_at_least_one

MEBIBYTE = 2**20
MAX_JSON_DEPTH = 16
MAX_BUFFERED_BODIES = 32  # The bodies of all in-flight requests may total this multiple of `Limits.max_body`.


def _define_limit(default: int, help_text: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": help_text})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits of a server. Each field must be at least 1, and is also an option of `pentad serve`.

    Attributes:
        max_body: The size of a predict request's body, in bytes.
        max_rows: The number of rows in a request, and of non-empty texts in one input.
        max_text: The length of a text, in characters. For a signature with padded outputs, the row count times the
            length of the longest text.
        max_queue: The number of requests in each of a model's two queues.
        max_wait: The timeout in seconds for receiving a body, for waiting in a queue, and for a graceful shutdown.
        max_file: The size of an uploaded file, in bytes.
        max_file_time: The timeout in seconds for receiving and processing an uploaded file.
    """

    max_body: int = _define_limit(8 * MEBIBYTE, "the maximum size of a request body, in bytes")
    max_rows: int = _define_limit(1000, "the maximum number of rows in a request")
    max_text: int = _define_limit(100_000, "the maximum length of a text, in characters")
    max_queue: int = _define_limit(1000, "the maximum number of queued requests for a model")
    max_wait: int = _define_limit(30, "the timeout in seconds for receiving a body, and for waiting in the queue")
    max_file: int = _define_limit(64 * MEBIBYTE, "the maximum size of an uploaded file, in bytes")
    max_file_time: int = _define_limit(600, "the timeout in seconds for receiving and processing an uploaded file")

    def __post_init__(self) -> None:
        for field_name, value in vars(self).items():
            check_at_least_one(format_option_name(field_name), value)


def format_option_name(field_name: str) -> str:
    """Returns the command-line option for the `Limits` field `field_name`, such as "--max-rows"."""
    return "--" + field_name.replace("_", "-")
