"""The `pentad serve` command. TensorFlow is imported only when the server starts."""

import argparse
import dataclasses
from pathlib import Path

from pentad.cli.arguments import add_device_argument
from pentad.serving.access_control import TOKEN_VARIABLE
from pentad.serving.api import DEFAULT_HOST, DEFAULT_PORT, serve
from pentad.serving.limits import Limits, format_option_name
from pentad.serving.tf_serving_config import write_config


def add_serve_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments and the handler of `pentad serve` to `parser`, with one option per field of `Limits`."""
    parser.set_defaults(handler=_run_serve)
    parser.epilog = (
        f"If {TOKEN_VARIABLE} is set, clients must send it as a bearer token. It is required unless --host is loopback."
    )
    parser.add_argument(
        "models", type=Path, metavar="MODELS", help="a directory of exported models, one model, or a run directory"
    )
    parser.add_argument("--host", default=DEFAULT_HOST, help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="the TCP port; 0 selects a free one (default: %(default)s)"
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that a reverse proxy forwards in the Host header; may be repeated",
    )
    parser.add_argument(
        "--batch",
        action="append",
        default=[],
        metavar="MODEL",
        help="also batch the requests for this third-party model; may be repeated",
    )
    parser.add_argument(
        "--write-config",
        type=Path,
        metavar="DIR",
        help="write the configuration for TensorFlow Serving to DIR instead of serving",
    )
    add_device_argument(parser)
    for field in dataclasses.fields(Limits):
        parser.add_argument(
            format_option_name(field.name),
            type=int,
            default=field.default,
            metavar="N",
            help=f"{field.metadata['help']} (default: %(default)s)",
        )


def _run_serve(args: argparse.Namespace) -> None:
    limits = Limits(**{field.name: vars(args)[field.name] for field in dataclasses.fields(Limits)})
    if args.write_config:
        print(write_config(args.models, args.write_config, batch=args.batch))
        return
    serve(
        args.models,
        host=args.host,
        port=args.port,
        allow_hosts=args.allow_host,
        batch=args.batch,
        limits=limits,
        device=args.device,
    )
