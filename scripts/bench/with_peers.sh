#!/bin/sh
# Run a benchmark of this folder with the peer trackers at hand: scripts/bench/with_peers.sh tracker.py speed
# They go in build/peers, so that they never become part of the project's environment.
set -eu
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || { echo "usage: scripts/bench/with_peers.sh SCRIPT [ARGUMENT ...]" >&2; exit 2; }
scripts/setup.sh --tests
[ -d build/peers/lap ] || .venv/bin/python -m pip install --quiet --no-deps --target build/peers \
    trackforge==0.4.0 trackers==2.6.1 ioutrack-rs==0.4.0 lap==0.5.13
script=$1
shift
PYTHONPATH=build/peers exec .venv/bin/python "scripts/bench/$script" "$@"
