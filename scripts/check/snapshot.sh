#!/bin/sh
# Commit the work tree as it stands, without what git ignores, to FOLDER/edge-mot.git, and clone that to FOLDER/checkout.
set -eu
cd "$(dirname "$0")/../.."
repository=${1:?name a folder}/edge-mot.git
git init --quiet --bare "$repository"
snapshot() { git --git-dir="$repository" --work-tree=. -c user.name=check -c user.email= "$@"; }
snapshot add --all
snapshot commit --quiet --no-gpg-sign --message snapshot
git clone --quiet "$repository" "$1/checkout"
