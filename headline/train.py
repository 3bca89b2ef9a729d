"""Runs `pentad headline train`."""

import sys

from pentad.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["headline", "train", *sys.argv[1:]]))
