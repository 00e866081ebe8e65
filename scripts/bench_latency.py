"""`edge-mot bench`, from a checkout: it takes the same arguments."""

import sys

from edge_mot.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["bench", *sys.argv[1:]]))
