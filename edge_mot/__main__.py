"""`python -m edge_mot` is the `edge-mot` command."""

import sys

from edge_mot.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
