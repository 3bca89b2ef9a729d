"""Sentiment classification of Weibo posts with an attention BiLSTM."""

from typing import TYPE_CHECKING

from pentad.lazy_imports import make_lazy_attributes

if TYPE_CHECKING:
    from sentiment.api import export, fit, load

__all__ = ["export", "fit", "load"]
__getattr__, __dir__ = make_lazy_attributes(__name__, __all__)
