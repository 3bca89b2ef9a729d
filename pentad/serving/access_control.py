"""Access control: the listening address, the `Host` and `Origin` headers, and the bearer token."""

import functools
import hmac
import ipaddress
import re
import socket
from collections.abc import Iterable, Mapping

from pentad.errors import InputError
from pentad.serving.http_error import HTTPError

TOKEN_VARIABLE = "PENTAD_TOKEN"
MIN_TOKEN_LENGTH = 16

_HOST_HEADER_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.\-]+?)\.?)(?::\d*)?", re.ASCII)
_TOKEN_HINT = f"""Generate one: export {TOKEN_VARIABLE}=$(python -c 'import secrets; print(secrets.token_urlsafe())')"""


class AccessControl:
    """Validates the listening address and the token, and authorizes requests.

    Args:
        host: The host name or IP address to listen on.
        port: The TCP port; 0 selects a free one.
        token: The bearer token that clients must send. Required unless `host` is a loopback address.
        allowed_hosts: Host names besides loopback that a request's `Host` may have, such as a reverse proxy's.

    Raises:
        InputError: If `host`, `port` or `token` is invalid, or a required token is missing.
    """

    def __init__(self, host: str, port: int, token: str | None, allowed_hosts: Iterable[str]) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"--port must be from 0 to 65535, not {port}.")
        try:
            address_infos = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except OSError, UnicodeError:
            raise InputError(f"Cannot resolve --host {host!r}. Pass an address of this machine, or 0.0.0.0.") from None
        address_info = min(address_infos, key=lambda info: info[0])  # Prefers IPv4, the lowest address family.
        self._address_family, self._socket_address = address_info[0], address_info[4]
        self._is_loopback_only = _is_loopback(str(self._socket_address[0]))
        if not self._is_loopback_only and not token:
            raise InputError(f"--host {host} is reachable from other machines, so it needs a token. {_TOKEN_HINT}")
        if token and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
            raise InputError(f"The token must have {MIN_TOKEN_LENGTH} or more visible ASCII characters. {_TOKEN_HINT}")
        self._token = token.encode() if token else None
        self._proxy_host_names = set(map(_parse_host_name, allowed_hosts)) - {""}
        self._allowed_host_names = {"localhost", _parse_host_name(host), *self._proxy_host_names} - {""}

    def create_listener(self) -> socket.socket:
        """Returns a socket that listens on the configured address. Raises `InputError` if it cannot be bound."""
        try:
            return socket.create_server(self._socket_address[:2], family=self._address_family)
        except OSError as error:
            raise InputError(f"Cannot bind the socket: {error.strerror}. Choose another --port or --host.") from None

    def authorize_request(self, headers: Mapping[bytes, bytes], is_public_path: bool) -> None:
        """Raises `HTTPError` with status 401 or 403 unless the request is allowed.

        Args:
            headers: The request headers, by lower-case name.
            is_public_path: Whether the path exposes no user data, and so needs no token.
        """
        host = headers.get(b"host", b"").decode("latin-1")
        # DNS rebinding: a site can resolve its own name to loopback, and its pages could then read the responses.
        if self._is_loopback_only:
            host_name = _parse_host_name(host)
            if host_name not in self._allowed_host_names and not _is_loopback(host_name):
                raise HTTPError("This Host header is not allowed. Use localhost, or add it with --allow-host.", 403)
        if is_public_path:
            return
        if self._token:
            scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(credentials.strip(), self._token):
                raise HTTPError("Send the token as 'Authorization: Bearer TOKEN'.", 401)
        elif origin := headers.get(b"origin"):
            # Cross-site request forgery: any site's page can post to loopback, though it cannot read the response.
            origin_host = origin.decode("latin-1").partition("://")[2]
            if origin_host.lower() != host.lower() and _parse_host_name(origin_host) not in self._proxy_host_names:
                raise HTTPError("Cross-origin requests are not allowed.", 403)


@functools.lru_cache(maxsize=64)
def _parse_host_name(host: str) -> str:
    """Returns the lower-case name in `host` without its port and brackets, or "" if `host` is malformed."""
    match = _HOST_HEADER_PATTERN.fullmatch(host.lower())
    return (match[1] or match[2]) if match else ""


@functools.lru_cache(maxsize=64)
def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
