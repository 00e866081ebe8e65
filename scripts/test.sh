#!/bin/sh
# Install edge-mot and the test tools in .venv if need be, and run the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
scripts/setup.sh --tests
exec .venv/bin/python -m pytest "$@"
