"""Code shared by all tasks: table I/O, layers, training, export, serving and the command line."""

from pentad.errors import InputError, NotBetterError

__all__ = ["InputError", "NotBetterError"]
