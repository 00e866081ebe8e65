#!/bin/sh
# Run edge-mot as on an Orin with JetPack 6, under qemu: Python 3.10, the real aarch64 wheels, and 8 of 12 cores online.
# It needs micromamba, ../shared, and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -eu
cd "$(dirname "$0")/../.."
scripts/setup.sh
native=$(pwd)/.venv/bin/python
export EDGE_MOT_SHARED="${EDGE_MOT_SHARED:-$(dirname "$(pwd)")/shared}"
work=$(pwd)/build/orin
prefix=$work/python
root=$prefix/aarch64-conda-linux-gnu/sysroot
tree=$work/tree

[ -d "$root" ] || micromamba create --quiet --yes --prefix "$prefix" --platform linux-aarch64 --channel conda-forge \
    python=3.10 sysroot_linux-aarch64=2.34 libstdcxx
if ! cmp -s constraints/jetson.txt "$work/site/pins"; then
    rm -rf "$work/site"
    # pip would read the markers for this machine, so they are settled by uv, for the Orin.
    "$native" -m pip install --quiet --upgrade --target "$work/tools" uv
    "$work/tools/bin/uv" pip install --quiet --target "$work/site" --python "$native" --only-binary :all: \
        --python-version 3.10 --python-platform aarch64-manylinux_2_35 --requirements constraints/jetson.txt
    cp constraints/jetson.txt "$work/site/pins"
fi

rm -rf "$tree"
mkdir "$tree"
cp -r edge_mot tests scripts/check/orin_trial.py "$tree"
cp -r engines "$tree/edge_mot"
cp -r .venv/lib/python3*/site-packages/edge_mot-*.dist-info "$tree"
rm -f "$tree"/edge_mot/*.so
for module in $(basename --suffix .pyx csrc/*.pyx); do
    aarch64-linux-gnu-gcc -shared -fPIC -w -O1 -I"$prefix/include/python3.10" -I"$work/site/numpy/core/include" \
        build/cython/csrc/$module.c -o "$tree/edge_mot/_$module.so"
done

# With -0, sys.executable is this file, so that Python can start another of itself.
python=$prefix/bin/python-in-qemu
printf '#!/bin/sh\nexec qemu-aarch64 -L "%s" -E LD_LIBRARY_PATH="%s" -0 "$0" "%s" "$@"\n' \
    "$root" "$prefix/lib" "$prefix/bin/python3.10" >"$python"
chmod +x "$python"
export PYTHONPATH="$tree:$work/site" EDGE_MOT_CACHE="$tree/cache" HOST_PYTHON="$native"
cd "$tree"

cores_online() {
    echo "== $1 of 12 cores online"
    rm -rf "$root/sys"
    PYTHONPATH= "$native" "$EDGE_MOT_SHARED/orin_cpus.py" "$root" 12 "$1"
}
cores_online 8
"$python" orin_trial.py offline
cores_online 12
"$python" orin_trial.py online
echo passed
