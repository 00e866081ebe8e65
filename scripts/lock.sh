#!/bin/sh
# Write constraints/ afresh, from the newest releases that pyproject.toml allows. Run .ci/run before committing it.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet uv tomli

resolve() {
    "$scratch/tools/bin/uv" pip compile --quiet --no-header --no-annotate --only-binary :all: \
        --python-version 3.10 "$@"
}
# Writes constraints/$1.txt, under the comment $2.
pin() {
    name=$1 comment=$2
    shift 2
    { echo "# $comment Written by scripts/lock.sh."; resolve "$@"; } >"$scratch/pins"
    mv "$scratch/pins" "constraints/$name.txt"
}
list() {
    "$scratch/tools/bin/python" -c 'import sys, tomli
found = tomli.load(open("pyproject.toml", "rb"))
for key in sys.argv[1:]:
    found = found[key]
print(*(need.partition(";")[0] for need in found), sep="\n")' "$@"
}

mkdir -p constraints
list project dependencies >"$scratch/base"
list project optional-dependencies test >"$scratch/test"
list project optional-dependencies eval >"$scratch/eval"
{ list build-system requires; echo pip; } >"$scratch/build"
echo 'numpy==1.26.*' >"$scratch/numpy"

pin build "What builds edge-mot." --universal "$scratch/build"
pin newest "The newest tested versions for each Python." --universal "$scratch/base" "$scratch/test" "$scratch/eval"
pin jetson "The newest that suit JetPack's NumPy." --universal "$scratch/base" "$scratch/test" "$scratch/numpy"
resolve --resolution lowest-direct "$scratch/base" >"$scratch/floors"
pin oldest "The floors of pyproject.toml, for Python 3.10." "$scratch/floors" "$scratch/test"
