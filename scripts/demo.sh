#!/bin/sh
# Install edge-mot in .venv if need be, and run the demo. Arguments go to `edge-mot demo`.
set -eu
root=$(dirname "$0")/..
"$root/scripts/setup.sh"
exec "$root/.venv/bin/edge-mot" demo "$@"
