"""Relations between people in Chinese text: a BiGRU with word-level and sentence-level attention."""

from typing import TYPE_CHECKING

from pentad.lazy_imports import make_lazy_attributes

if TYPE_CHECKING:
    from re_bgru_2att.api import export, fit, label, load

__all__ = ["export", "fit", "label", "load"]
__getattr__, __dir__ = make_lazy_attributes(__name__, __all__)
