"""Equivalent to `pentad sentiment train`."""

import sys

from pentad.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["sentiment", "train", *sys.argv[1:]]))
