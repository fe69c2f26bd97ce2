#!/usr/bin/env bash
# Unpacks the distribution's container runtime into a folder. Nothing is installed on the machine.
set -euo pipefail
if ! command -v apt-get >/dev/null; then
  echo "make e2e takes containerd and runc from apt, so it needs Debian or Ubuntu." >&2
  exit 1
fi
rm -rf "$1"
mkdir -p "$1"/{bin,apt/lists/partial,apt/archives/partial}
cd "$1/apt"
apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root)
"${apt[@]}" update
"${apt[@]}" download containerd runc containernetworking-plugins busybox-static
for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
cd ..
for program in containerd containerd-shim-runc-v2 ctr runc busybox ptp host-local loopback; do
  cp "$(find apt/unpacked -type f -perm -u+x -name "$program" -print -quit)" bin
done
rm -rf apt
