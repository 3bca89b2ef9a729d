"""Locates data files that are installed with a package."""

import importlib.resources
from pathlib import Path


def get_resource_path(package: str, name: str) -> Path:
    """Returns the file system path of the data file `name` in `package`."""
    return Path(str(importlib.resources.files(package) / name))
