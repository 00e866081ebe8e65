#!/bin/bash
# Build a Debian package for machines like this one: the same processor, release of the system, and JetPack or none.
#   scripts/package.sh [--model NAME_OR_FILE]... [--extra rtx|tensorrt] [--no-pycuda] [--output FOLDER]
# It holds edge-mot, its libraries at the tested versions, and PyCUDA if there is a CUDA toolkit here.
# The package's path is printed. WHEEL names a wheel of this commit that the system's Python has already built.
set -euo pipefail
umask 022
clone=$(realpath "$(dirname "$0")/..")
python=/usr/bin/python3 prefix=/usr/lib/edge-mot
# Nothing of the builder's own may stand in for a library that the box will need.
export PYTHONNOUSERSITE=1 PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
export PIP_COMPILE=true # The service cannot write bytecode.
unset PYTHONPATH

fail() {
    echo "error: $*" >&2
    exit 1
}

models=() extra='' output=$clone/dist
nvcc=$(PATH=/usr/local/cuda/bin:$PATH command -v nvcc || true)
while (($#)); do
    case $1:${2:-} in
        --model:?*) models+=("$2") && shift ;;
        --extra:rtx | --extra:tensorrt) extra=$2 && shift ;;
        --output:?*) output=$2 && shift ;;
        --no-pycuda:*) nvcc= ;;
        *) fail "usage: scripts/package.sh [--model NAME_OR_FILE]... [--extra rtx|tensorrt] [--no-pycuda] [--output FOLDER]" ;;
    esac
    shift
done
command -v dpkg-deb >/dev/null || fail "this needs Debian, Ubuntu or JetPack"
[[ -z $extra || $nvcc ]] || fail "--extra $extra needs PyCUDA, which needs the CUDA toolkit's nvcc on PATH"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree=$scratch/tree venv=$scratch/tree$prefix

echo "== edge-mot and its libraries" >&2
if [[ -z ${WHEEL:-} ]]; then
    "$clone/scripts/wheel.sh" $python "$scratch/wheels"
    WHEEL=$(echo "$scratch"/wheels/*.whl)
fi
# On a Jetson the environment sees the system's packages, and pip would leave out any that it found there.
WHEEL=$(realpath "$WHEEL") VENV=$venv PYTHON=$python PIP_IGNORE_INSTALLED=1 "$clone/scripts/setup.sh"
pip() { "$venv/bin/python" -I -W ignore -m pip "$@"; }

if [[ $nvcc ]]; then
    echo "== PyCUDA, which takes a few minutes" >&2
    PATH=$(dirname "$(realpath "$nvcc")"):$PATH
    pip download --no-deps --dest "$scratch" 'pycuda>=2024.1,<2027'
    tar --extract --file "$scratch"/pycuda-*.tar.gz --directory "$scratch" --no-same-owner
    # Without cuRAND, which edge-mot does not use, a box needs the driver alone.
    echo 'CUDA_ENABLE_CURAND = False' >"$(echo "$scratch"/pycuda-*/)siteconf.py"
    PIP_QUIET=0 pip freeze --local --exclude edge-mot >"$scratch/pins" # Above all, a Jetson's NumPy must stay.
    pip install --ignore-installed --constraint "$scratch/pins" "$scratch"/pycuda-*/
    [[ -z $extra ]] || pip install --constraint "$scratch/pins" "${WHEEL}[$extra]"
fi

"$venv/bin/python" -I "$clone/packaging/add_models.py" "$venv/models" "${models[@]}" >&2

echo "== the package" >&2
read -r version minor opencv < <("$venv/bin/python" -I -c 'import sys, time, cv2
from edge_mot.core.version import VERSION, commit
built = time.strftime("%Y%m%d%H%M%S", time.gmtime())
print(f"{VERSION}+{built}.{commit()}".replace("-", "."), sys.version_info.minor, cv2.__file__)')
# pip chose wheels that suit this machine's C library.
needs="python3 (>= 3.$minor), python3 (<< 3.$((minor + 1))), libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2))"
needs+=", libstdc++6, systemd (>= 247), tzdata"
if [[ $opencv != "$venv"/* ]]; then
    owner=$(dpkg-query --search "$opencv") || fail "$opencv is not from apt, so a box would lack it"
    needs+=", ${owner%%:*}, python3-libnvinfer"
fi

pip uninstall --yes pip
rm -r "$venv"/{constraints.txt,edge-mot-installed,include}
find "$venv/bin" -mindepth 1 ! -name 'python*' -delete
find "$venv" -name direct_url.json -delete
sed -i '/^command/d' "$venv/pyvenv.cfg"
install -D "$clone/packaging/edge-mot" "$venv/bin/edge-mot"
install "$clone/packaging/maintain.py" "$venv/bin/edge-mot-rollback"
mkdir -p "$tree"/{DEBIAN,usr/bin}
ln -s ../lib/edge-mot/bin/edge-mot{,-rollback} "$tree/usr/bin"
install "$clone"/packaging/{prerm,postrm} "$tree/DEBIAN"
install "$clone/packaging/maintain.py" "$tree/DEBIAN/preinst"
install "$clone/packaging/maintain.py" "$tree/DEBIAN/postinst"
architecture=$(dpkg --print-architecture)
# As Pre-Depends, so that a box that lacks one refuses the package before its service is stopped.
cat >"$tree/DEBIAN/control" <<END
Package: edge-mot
Version: $version
Architecture: $architecture
Maintainer: edge-mot
Installed-Size: $(du --summarize --block-size=1024 "$tree" | cut -f1)
Pre-Depends: $needs
Section: video
Priority: optional
Description: multi-object tracking for edge devices
 It tracks and counts on cameras as a systemd service, with its own Python environment.
END
cp -r "$tree/DEBIAN" "$venv/debian" # For making this package again on the box, to go back to it.
chmod -R a+rX,go-w "$tree"
mkdir -p "$output"
package=$(realpath "$output")/edge-mot_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zzstd --build "$tree" "$package" >/dev/null
echo "$package"
