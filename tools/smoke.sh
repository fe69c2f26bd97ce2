#!/usr/bin/env bash
# NOT YET RUN: this has never met a real Juju controller. Only its syntax has been checked.
#
# Deploys the packed charm in a new model of the current controller, changes an option, restarts the pods and removes
# it all. It needs juju, kubectl, and a cluster that you can spare: one on OpenStack, whose kubelets run with
# --cloud-provider=external, and that has no cloud controller or Cinder CSI yet.
set -euo pipefail

if (($# != 3)) || [[ ! -f $1 || ! -f $2 || ! -f $3 ]]; then
  echo "Usage: $0 CHARM_FILE KUBECONFIG CLOUDS_YAML (three files; the last with its password)" >&2
  exit 2
fi
charm=$(realpath "$1") kubeconfig=$2 clouds=$3
app=openstack-integrator
model=smoke-$$

# Retries a command for up to 20 minutes, which leaves time for a machine to boot.
eventually() {
  local deadline=$((SECONDS + 1200))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 10
  done
}

# Goes by the action's own result, not by the exit status of juju run.
action() {
  local answer
  answer=$(juju run "$app/leader" "$@" --wait=11m --format=yaml) || true
  echo "$answer"
  grep -q '^  status: completed$' <<<"$answer"
}

# Grants a secret that holds one file, and points the option at it.
give() {
  local key=$1 file=$2 uri
  uri=$(juju add-secret "$key" "$key#file=$file")
  juju grant-secret "$key" "$app"
  juju config "$app" "$key-secret=$uri"
}

cluster() { kubectl --kubeconfig "$kubeconfig" --namespace kube-system "$@"; }
cloud_controllers() { cluster get pods -l k8s-app=openstack-cloud-controller-manager -o name; }

all_gone() {
  local kinds=pod,daemonset,deployment,secret,serviceaccount,clusterrole,clusterrolebinding,csidriver,storageclass left
  left=$(cluster get "$kinds" -l "juju.io/application=$app" -o name) && [[ -z $left ]]
}

juju add-model "$model" --no-switch
export JUJU_MODEL=$model
trap 'echo "The smoke test failed. Look with: juju debug-log -m $model --replay; end with: juju destroy-model $model" >&2' EXIT

juju deploy "$charm" "$app"
give kubeconfig "$kubeconfig"
give credentials "$clouds"
eventually action wait-ready

before=$(cloud_controllers)
juju config "$app" lb-method=LEAST_CONNECTIONS
action wait-ready
after=$(cloud_controllers)
[[ $after != "$before" ]]

action rollout component=csi-node
action diagnose

juju remove-application "$app" --no-prompt
eventually all_gone
juju destroy-model "$model" --no-prompt
trap - EXIT
echo "The smoke test passed."
