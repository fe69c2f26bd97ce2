#!/usr/bin/env bash
# Usage: unpack-debs.sh FOLDER "PACKAGE..." "PROGRAM..."
# Unpacks some programs of the distribution's packages into FOLDER/bin, and their libraries into FOLDER/lib.
# Nothing is installed on the machine.
set -euo pipefail
if ! command -v apt-get >/dev/null; then
  echo "This takes $2 from apt, so it needs Debian or Ubuntu." >&2
  exit 1
fi
read -ra packages <<<"$2"
read -ra programs <<<"$3"
rm -rf "$1"
mkdir -p "$1"/{bin,lib,apt/lists/partial,apt/archives/partial}
cd "$1/apt"
apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" download "${packages[@]}"
# Newer releases have promtool in a package of its own.
[[ $2 != prometheus ]] || "${apt[@]}" download promtool 2>/dev/null || true
for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
cd ..
for program in "${programs[@]}"; do
  cp "$(find apt/unpacked -path apt/unpacked/etc -prune -o -type f -perm -u+x -name "$program" -print -quit)" bin
done
find apt/unpacked -name 'lib*.so.*' -exec cp --no-dereference --target-directory lib {} +
rm -rf apt
