"""Serves SavedModels through TensorFlow Serving's REST API and a web page."""

from pentad.serving.api import serve
from pentad.serving.limits import Limits
from pentad.serving.tf_serving_config import write_config

__all__ = ["Limits", "serve", "write_config"]
