#!/bin/bash
# Build one wheel, install it, and use it outside the clone: scripts/check/install.sh sdist|git PYTHON [TEST ...]
# The wheel comes from the sdist, or from a git URL. The TESTs then run on what was installed.
# Python 3.10 gets the oldest libraries, and also tries scripts/setup.sh on a machine that calls itself a Jetson.
set -euo pipefail
cd "$(dirname "$0")/../.."
way=${1:?give sdist or git} python=${2:?name a Python}
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
scripts/check/snapshot.sh "$scratch"
cd "$scratch/checkout"
commit=$(git rev-parse HEAD | cut -c1-12)
# Nothing of this machine's helps: no real data, no cache, and none of the strictness of CI.
export PYTHON=$python EDGE_MOT_CACHE=$scratch/cache PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_COMPILE=false
unset CI EDGE_MOT_SHARED

echo "== a wheel from the $way, on $("$python" -V)"
case $way in
    sdist) scripts/wheel.sh "$python" ../dist ;;
    git) "$python" -m pip wheel --no-deps --wheel-dir ../dist "git+file://$scratch/edge-mot.git" ;;
    *) echo "give sdist or git" >&2 && exit 2 ;;
esac
WHEEL=$(echo "$scratch"/dist/*.whl)
export WHEEL
find edge_mot -name '*.py' -delete # So that nothing can be imported from here.
[[ $WHEEL != *-cp310-* ]] || oldest=constraints/oldest.txt
CONSTRAINTS=${oldest:-} scripts/setup.sh ${1:+--tests}

check_demo() {
    "$1/bin/edge-mot" demo -o ../demo.mp4 | tee ../demo.log
    grep --quiet 'identity errors: 0$' ../demo.log
}
.venv/bin/edge-mot --version | grep --fixed-strings "(commit $commit)"
.venv/bin/python - <<'PYTHON'
from importlib.resources import files

assert any(file.name.endswith(".toml") for file in files("edge_mot.engines").iterdir())
assert files("edge_mot").joinpath("py.typed").is_file()
assert files("edge_mot.daemon.page").joinpath("index.html").is_file()
PYTHON
check_demo .venv
.venv/bin/edge-mot doctor
[ $# = 0 ] || .venv/bin/python -m pytest -q "$@"
[ "${oldest:-}" ] || exit 0

echo "== the Jetson set-up keeps the system's OpenCV and NumPy"
# Only a virtual environment that sees the system's packages sees the user's, so those stand in for JetPack's.
export PYTHONUSERBASE=$scratch/jetpack
site=$("$python" -c 'import site; print(site.getusersitepackages())')
.venv/bin/pip install --target "$site" 'numpy==1.26.*' 'opencv-python-headless==4.8.*'
echo 'import platform; platform.release = lambda: "5.15.148-tegra"' >"$site/usercustomize.py"
VENV=../jetson scripts/setup.sh
../jetson/bin/python -c "import cv2, numpy; assert all(m.__file__.startswith('$site') for m in (cv2, numpy))"
check_demo ../jetson
