"""Knowledge-graph embeddings from a recurrent cell, and the search for that cell's architecture."""

from typing import TYPE_CHECKING

from pentad.lazy_imports import make_lazy_attributes

if TYPE_CHECKING:
    from kgnas.api import export, fit, load, search

__all__ = ["export", "fit", "load", "search"]
__getattr__, __dir__ = make_lazy_attributes(__name__, __all__)
