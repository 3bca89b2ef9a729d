"""Lazy package attributes, so that importing a task package loads neither NumPy nor pydantic."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any


def make_lazy_attributes(
    package: str, names: Sequence[str]
) -> tuple[Callable[[str], Any], Callable[[], Sequence[str]]]:
    """Returns the `__getattr__` and `__dir__` with which `package` re-exports `names` from its `api` module."""

    def get_attribute(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.api"), name)

    return get_attribute, lambda: names
