#!/bin/sh
# Build an sdist of this clone, and from that a wheel for one Python: scripts/wheel.sh PYTHON FOLDER
set -eu
clone=$(realpath "$(dirname "$0")/..")
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
"${1:?name a Python}" -m venv "$tools" ||
    { echo "error: on Debian or Ubuntu: sudo apt install python3-venv python3-dev build-essential" >&2; exit 1; }
"$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$clone/constraints/build.txt" build
"$tools/bin/python" -m build --no-isolation --outdir "${2:?name a folder}" "$clone" >"$tools/log" 2>&1 ||
    { cat "$tools/log" >&2; exit 1; }
