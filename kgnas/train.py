"""A script that is equivalent to `pentad kgnas train`."""

import sys

from pentad.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["kgnas", "train", *sys.argv[1:]]))
