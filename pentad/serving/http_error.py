"""The exception that becomes an error response."""


class HTTPError(Exception):
    """Produces a response with `status_code` and the body `{"error": message}`."""

    def __init__(self, message: str, status_code: int = 400) -> None:
        super().__init__(message)
        self.status_code = status_code
