#!/bin/sh
# Make .venv and install edge-mot in it, with the test tools if the argument is --tests.
# It returns at once when nothing has changed. PYTHON chooses the interpreter for a new .venv.
# It installs the versions that were tested, from constraints/. CONSTRAINTS names another file of them,
# and CONSTRAINTS=/dev/null leaves the choice to pip.
# WHEEL names a built wheel to install in place of this clone, and VENV another folder than .venv.
set -eu
cd "$(dirname "$0")/.."
python=${PYTHON:-python3} venv=${VENV:-.venv}

fail() {
    echo "error: $*" >&2
    exit 1
}

# From elsewhere, since Python would find this folder's edge_mot before an installed wheel's.
check_imports() { (cd "$venv" && bin/python -c 'import edge_mot._core, cv2'); }

case "${1:-}" in
    "") level=base ;;
    --tests) level=tests ;;
    *) fail "usage: scripts/setup.sh [--tests]" ;;
esac

sources="$(pwd) ${CONSTRAINTS:-} $(cat pyproject.toml setup.py scripts/setup.sh constraints/* csrc/*.p* csrc/*/* \
    ${WHEEL:+"$WHEEL"} | cksum)"
case "$(cat "$venv/edge-mot-installed" 2>/dev/null)" in
    "$sources $level" | "$sources tests")
        check_imports 2>/dev/null && exit 0 ;;
esac

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "edge-mot needs Python 3.10 or later; name one with PYTHON=python3.12"
[ "${CONSTRAINTS:-}" ] || "$python" -c 'import sys; sys.exit(sys.version_info >= (3, 15))' ||
    fail "the tested versions have no wheels for $("$python" -V); name a Python from 3.10 to 3.14, as in" \
        "PYTHON=python3.14, or try the newest versions with CONSTRAINTS=/dev/null"
command -v "${CC:-cc}" >/dev/null || fail "no C compiler; on Debian or Ubuntu: sudo apt install build-essential"
[ -e "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
    fail "Python's headers are missing; on Debian or Ubuntu: sudo apt install python3-dev"

# The same test as in pyproject.toml, which leaves pip's OpenCV out on a Jetson.
if "$python" -c 'import platform, sys; sys.exit("tegra" not in platform.release())'; then
    jetson=yes
    "$python" -c 'import cv2' || fail "JetPack's OpenCV is missing: sudo apt install nvidia-opencv"
    # That OpenCV is compiled for the system's NumPy. One that is too old gives way to 1.26, which has its ABI.
    numpy=$("$python" -c 'import numpy; v = numpy.__version__
print("numpy==" + (v if tuple(map(int, v.split(".")[:2])) >= (1, 26) else "1.26.*"))')
else
    jetson= numpy=numpy
fi
case $numpy in
    numpy==1.*) constraints=${CONSTRAINTS:-constraints/jetson.txt} ;;
    *) constraints=${CONSTRAINTS:-constraints/newest.txt} ;;
esac
[ -r "$constraints" ] || fail "cannot read $constraints"

if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    "$python" -m venv ${jetson:+--system-site-packages} "$venv" ||
        fail "cannot make a virtual environment; on Debian or Ubuntu: sudo apt install python3-venv"
fi
if [ "$jetson" ] && ! grep -q 'include-system-site-packages = true' "$venv/pyvenv.cfg"; then
    fail "$venv cannot see JetPack's TensorRT and OpenCV; remove it and run this again"
fi

# setuptools gives every editable install a starred notice, which looks like a fault. Other warnings still show.
pip() { "$venv/bin/python" -W "ignore:Editable installation" -m pip --quiet --disable-pip-version-check "$@"; }

extras=
if [ $level = tests ]; then
    # TrackEval needs NumPy 2, so a Jetson goes without it, and the tests that need it are skipped.
    if [ "$jetson" ] || grep -q '^numpy==1\.' "$constraints"; then extras="[test]"; else extras="[test,eval]"; fi
fi
pins=$venv/constraints.txt
sed "${jetson:+/^numpy==/d}" "$constraints" >"$pins"
echo "installing edge-mot$extras in $venv, which takes a few minutes the first time" >&2
pip install --constraint constraints/build.txt pip
if [ "${WHEEL:-}" ]; then set -- "$WHEEL$extras"; else set -- --editable ".$extras"; fi
pip install --constraint "$pins" --build-constraint constraints/build.txt "$@" "$numpy"

# TrackEval asks for opencv-python, which needs libGL and overwrites the headless build's files.
if [ -z "$jetson" ] && pip show opencv-python 2>/dev/null; then
    pip uninstall --yes opencv-python opencv-python-headless
    pip install --constraint "$pins" --no-deps opencv-python-headless
fi

check_imports
echo "$sources $level" >"$venv/edge-mot-installed"
