#!/usr/bin/env bash
# Runs a command as the first process of new network, mount, process, UTS and IPC namespaces. When it ends, or this
# script does in any way, the kernel ends every process and mount inside, and all their files were in memory.
set -euo pipefail
setpriv --pdeathsig KILL unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc --propagation private \
  bash "$(dirname "$0")/node/sandbox.sh" "$@" &
sandbox=$!
# unshare itself ignores these while it waits.
trap 'kill -KILL $sandbox; wait $sandbox 2>/dev/null; exit 130' INT TERM HUP
wait $sandbox
