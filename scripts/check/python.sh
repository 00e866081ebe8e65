#!/bin/bash
# Run the README's two commands in a plain clone of the work tree: scripts/check/python.sh PYTHON [--video]
# --video also tracks a real video from ../shared, and scores it. CONSTRAINTS is passed on to scripts/setup.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=$(pwd)
shared=${EDGE_MOT_SHARED:-$(dirname "$home")/shared}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
scripts/check/snapshot.sh "$scratch"
cd "$scratch/checkout"

# Nothing of this machine's helps: no real data, no cache, and none of the strictness of CI.
export PYTHON=${1:?name a Python} EDGE_MOT_CACHE=$scratch/cache
unset CI EDGE_MOT_SHARED
echo "== the README's commands on $("$PYTHON" -V)"
scripts/demo.sh | tee demo.log
grep --quiet 'identity errors: 0$' demo.log
scripts/test.sh -q
.venv/bin/edge-mot doctor
[ "${2:-}" = --video ] || exit 0

echo "== a real video"
sequence=$shared/data/mot15/PETS09-S2L1
.venv/bin/edge-mot track "$sequence/video.mp4" --model "$shared/models/yolox_nano.onnx" --size 1088x608 \
    --classes person -o out.txt
# Scored by the work tree's environment, since TrackEval does not run on the oldest NumPy.
"$home/.venv/bin/edge-mot" eval out.txt "$sequence" --json | .venv/bin/python -c 'import json, sys
hota = json.load(sys.stdin)["combined"]["hota"]
print(f"HOTA {hota:.1f}")
sys.exit(hota < 60)'
