#!/bin/sh
# Cross-compile the core for aarch64, run its tests under qemu, and compare its tracks with this machine's.
# It needs Debian's gcc-aarch64-linux-gnu and qemu-user, and fetches Debian's arm64 Python into build/aarch64.
set -eu
cd "$(dirname "$0")/../.."
python=$(pwd)/.venv/bin/python
work=$(pwd)/build/aarch64
root=$work/root
if [ ! -d "$work/site/pytest" ]; then
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$root"
    touch "$work/status"
    apt="-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=$(id -un)
         -o Dir::State::lists=$work/lists -o Dir::State::status=$work/status -o Dir::Cache=$work"
    apt-get $apt update
    apt-get $apt install --download-only --no-install-recommends --yes python3 libpython3-dev libstdc++6
    for package in "$work"/archives/*.deb; do dpkg --extract "$package" "$root"; done
    "$python" -m pip install --quiet --target "$work/site" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --python-version "$(basename "$(readlink "$root/usr/bin/python3")" | sed s/python//)" numpy scipy hypothesis pytest
fi

rm -rf "$work/tree"
mkdir "$work/tree"
cp -r edge_mot tests pyproject.toml "$work/tree"
rm "$work"/tree/edge_mot/*.so
scripts/setup.sh # Writes the C files.
flags="-shared -fPIC -w -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math -fopt-info-vec-optimized
       -I$("$python" -c 'import numpy; print(numpy.get_include())')"
for module in $(basename --suffix .pyx csrc/*.pyx); do
    code=build/cython/csrc/$module.c
    aarch64-linux-gnu-gcc $flags $code -I"$(echo "$root"/usr/include/python3.*)" -idirafter "$root/usr/include" \
        -o "$work/tree/edge_mot/_$module.so" 2>"$work/aarch64.log"
    gcc $flags $code -I"$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
        -o "$work/native.so" 2>"$work/native.log"
    echo "Functions of _$module with vectorised code:"
    for target in native aarch64; do
        echo "$target:" $(awk -F: 'NR == FNR { hit[$2]; next }
            /^static .*__pyx_[a-z]*f_.*_(core|vision|analytics|areas)_.*\{$/ {
                name = $0; sub(/\(.*/, "", name); sub(/.*_(core|vision|analytics|areas)_[0-9]*/, "", name) }
            FNR in hit && name { print name }' "$work/$target.log" $code | sort -u)
    done
done

arm() { (cd "$work/tree" && PYTHONPATH=$work/site:. qemu-aarch64 -L "$root" "$root/usr/bin/python3" "$@"); }
arm -m pytest -q -p no:cacheprovider tests/kernels tests/tracking/test_late.py tests/tracking/test_whole_bodies.py

digest='import hashlib, numpy as np, edge_mot
random, tracker, digest = np.random.default_rng(0), edge_mot.Tracker(), hashlib.sha256()
start, speed = random.uniform(0, 900, (2, 60, 2))
for k in range(300):
    corner = start + (speed - 450) * k / 300 + random.normal(0, 2, (60, 2))
    tracks = tracker.update(np.c_[corner, corner + (40, 100), random.random(60) ** 0.3])
    digest.update(tracks.ids.tobytes() + tracks.boxes.round(4).tobytes())
print(digest.hexdigest())'
[ "$(arm -c "$digest")" = "$("$python" -c "$digest")" ] || { echo "the tracks differ"; exit 1; }
echo "aarch64 gives the same tracks"
