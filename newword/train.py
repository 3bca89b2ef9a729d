"""Equivalent to `pentad newword train`."""

import sys

from pentad.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["newword", "train", *sys.argv[1:]]))
