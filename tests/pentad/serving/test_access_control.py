import socket

import pytest

from pentad.cli.main import build_parser
from pentad.errors import InputError
from pentad.serving.access_control import AccessControl
from pentad.serving.http_error import HTTPError

TOKEN = "a-token-of-some-length"


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"host": "LOCALHOST:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "models.example", "origin": "https://models.example"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example"}, 403),
        ({"host": "localhost:1@rebound.example"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_loopback_server_checks_host_and_origin(server, headers, expected_status):
    assert server.send_request("/v1/models/toy:predict", {"instances": ["a"]}, headers).status == expected_status


def test_non_loopback_address_accepts_any_host_with_valid_token():
    access_control = AccessControl("0.0.0.0", 0, TOKEN, [])  # The constructor opens no socket.
    headers = {b"host": b"any.example", b"authorization": f"bearer {TOKEN}".encode()}
    access_control.authorize_request(headers, is_public_path=False)


@pytest.mark.parametrize("authorization", ["", TOKEN, f"Bearer {TOKEN}x", "Bearer é", f"Basic {TOKEN}"])
def test_invalid_authorization_header_is_rejected(authorization):
    access_control = AccessControl("0.0.0.0", 0, TOKEN, [])
    headers = {b"host": b"localhost", b"authorization": authorization.encode()}
    with pytest.raises(HTTPError) as error_info:
        access_control.authorize_request(headers, is_public_path=False)
    assert error_info.value.status_code == 401


@pytest.mark.parametrize(
    ("token", "expected_message"),
    [("", "needs a token"), (TOKEN, "Cannot bind the socket: disabled in this test")],
)
def test_non_loopback_address_is_bound_only_with_token(monkeypatch, tmp_path, token, expected_message):
    def refuse_to_bind(*args, **kwargs):
        raise OSError(0, "disabled in this test")

    monkeypatch.setattr(socket, "create_server", refuse_to_bind)
    monkeypatch.setenv("PENTAD_TOKEN", token)
    args = build_parser("serve").parse_args(["serve", str(tmp_path), "--host=0.0.0.0", "--port=0"])
    with pytest.raises(InputError, match=expected_message):
        args.handler(args)
