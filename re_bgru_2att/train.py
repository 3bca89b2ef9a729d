"""A script that is equivalent to `pentad relation train`."""

import sys

from pentad.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["relation", "train", *sys.argv[1:]]))
