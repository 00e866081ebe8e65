#!/bin/bash
# Check the ways that users install edge-mot, on the oldest versions that it supports (JetPack 6's):
# a wheel built from the sdist, a git URL, and scripts/setup.sh on a machine that calls itself a Jetson.
# Everything happens in a scratch folder. The argument names a Python 3.10.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${1:-python3.10}
"$python" -c 'import sys; assert sys.version_info[:2] == (3, 10), "this check needs Python 3.10"'
oldest=('numpy==1.26.*' 'opencv-python-headless==4.8.*')
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
scripts/check/snapshot.sh "$scratch"
mkdir "$scratch/elsewhere"
cd "$scratch/elsewhere"

check_demo() {
    "$1/bin/edge-mot" demo -o demo.mp4 | tee demo.log
    grep --quiet 'identity errors: 0$' demo.log
}

check_package() {
    "$1/bin/python" - <<'PYTHON'
import sys
from importlib.resources import files

import cv2, numpy, edge_mot

assert edge_mot.__file__.startswith(sys.prefix), edge_mot.__file__
assert numpy.__version__.startswith("1.26.") and cv2.__version__.startswith("4.8.")
assert any(file.name.endswith(".toml") for file in files("edge_mot.engines").iterdir())
assert files("edge_mot").joinpath("py.typed").is_file()
assert files("edge_mot.daemon.page").joinpath("index.html").is_file()
PYTHON
    check_demo "$1"
}

echo "== a wheel built from the sdist"
"$python" -m venv ../venv
../venv/bin/pip install 'pip>=24' build
../venv/bin/python -m build --outdir ../dist ../checkout >../build.log 2>&1 || { cat ../build.log; exit 1; }
../venv/bin/pip install --constraint ../checkout/constraints/oldest.txt ../dist/*.whl
check_package ../venv

echo "== a git URL"
../venv/bin/pip uninstall --yes edge-mot
../venv/bin/pip install "git+file://$scratch/edge-mot.git"
check_package ../venv

echo "== the Jetson set-up keeps the system's OpenCV and NumPy"
# Only a virtual environment that sees the system's packages sees the user's, so those stand in for JetPack's.
export PYTHONUSERBASE=$scratch/jetpack
site=$("$python" -c 'import site; print(site.getusersitepackages())')
../venv/bin/pip install --target "$site" "${oldest[@]}"
echo 'import platform; platform.release = lambda: "5.15.148-tegra"' >"$site/usercustomize.py"
PYTHON=$python ../checkout/scripts/setup.sh
../checkout/.venv/bin/python -c "import cv2, numpy; assert all(m.__file__.startswith('$site') for m in (cv2, numpy))"
check_demo ../checkout/.venv
