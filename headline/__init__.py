"""Headline generation for Malay news: an LSTM encoder-decoder with attention and a copy mechanism."""

from typing import TYPE_CHECKING

from pentad.lazy_imports import make_lazy_attributes

if TYPE_CHECKING:
    from headline.api import export, fit, join_syllables, load, salient, split_syllables

__all__ = ["export", "fit", "join_syllables", "load", "salient", "split_syllables"]
__getattr__, __dir__ = make_lazy_attributes(__name__, __all__)
