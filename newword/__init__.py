"""New word discovery in Chinese text: the paper's filter cascade, and a ranker that needs no labels."""

from typing import TYPE_CHECKING

from pentad.lazy_imports import make_lazy_attributes

if TYPE_CHECKING:
    from newword.api import discover, fit, load

__all__ = ["discover", "fit", "load"]
__getattr__, __dir__ = make_lazy_attributes(__name__, __all__)
