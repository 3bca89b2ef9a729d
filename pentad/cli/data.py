"""The `pentad data` commands. The handlers import lazily to keep `--help` fast."""

import argparse
from typing import Any


def add_data_commands(subparsers: Any) -> None:
    """Adds `list` and `fetch` to the argparse action `subparsers`."""
    subparsers.add_parser("list", help="list the named data sets").set_defaults(handler=_run_list)
    fetch_parser = subparsers.add_parser("fetch", help="download data sets into the cache")
    fetch_parser.add_argument("names", nargs="+", metavar="NAME", help="a name from `pentad data list`")
    fetch_parser.set_defaults(handler=_run_fetch)


def _run_list(args: argparse.Namespace) -> None:
    from pentad.data.catalog import list_datasets
    from pentad.tables import write_table

    write_table(
        [
            {
                "name": dataset.name,
                "task": task,
                "cached": dataset.is_cached,
                "summary": dataset.summary,
                "terms": dataset.terms,
            }
            for task, dataset in list_datasets()
        ]
    )


def _run_fetch(args: argparse.Namespace) -> None:
    from pentad.data.catalog import find_dataset
    from pentad.tables import write_table

    datasets = [find_dataset(name) for name in args.names]
    write_table(
        [
            {"name": dataset.name, "part": split, "path": str(path)}
            for dataset in datasets
            for split, path in dataset.fetch_splits().items()
        ]
    )
