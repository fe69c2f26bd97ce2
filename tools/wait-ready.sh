#!/usr/bin/env bash
# Returns once the current configuration runs on every pod, or fails with the reason. It needs juju and jq.
# Usage: wait-ready.sh [APPLICATION]
set -uo pipefail
app=${1:-openstack-integrator}

# juju run says the same of a mistyped name as of an application that has no leader yet.
model=$(juju status --format=json) || exit 1
if [[ $(jq --arg app "$app" '.applications[$app] != null' <<<"$model") != true ]]; then
  echo "The current model has no application $app; see juju status." >&2
  exit 1
fi

# Twenty minutes of pauses leave time for a new unit's machine to boot.
for _ in $(seq 240); do
  # A failed action can exit 0, so this goes by the task's own status.
  task=$(juju run "$app/leader" wait-ready timeout=600 --wait=11m --format=json)
  case $(jq -r '.[] | if .status == "completed" then "ready" else .results.retry // "false" end' <<<"$task") in
    ready) exec jq -r '.[].results.message' <<<"$task" ;;
    false) jq -r '.[].message' <<<"$task" >&2 && exit 1 ;;
    *) sleep 5 ;; # There is no leader yet, or the charm must run a hook first.
  esac
done
echo "The application has no leader, or its hooks make no progress; see juju status." >&2
exit 1
