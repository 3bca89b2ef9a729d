"""The `pentad` command line: argument parsers and command handlers."""
