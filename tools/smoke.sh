#!/usr/bin/env bash
# This has run only against the tests' stand-in for Juju, never against a real controller.
#
# Deploys the packed charm as the README does, changes an option, restarts the pods and removes the charm again.
# It needs juju, jq and kubectl, and a current model with a Canonical Kubernetes called k8s that you can spare:
# one on OpenStack that has no cloud controller or Cinder CSI yet.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ ! -f $1 || ! -f ${2:-$1} ]]; then
  echo "Usage: $0 CHARM_FILE [CLOUDS_YAML] (without the second, the charm uses the model's own credential)" >&2
  exit 2
fi
app=openstack-integrator
# Juju's snap has its own /tmp and reads no hidden files, so all that it is given lies in this private folder.
folder=$(mktemp -d "$HOME/$app-smoke-XXXXXX")
kubeconfig=$folder/admin.conf
trap 'rm -rf "$folder"' EXIT
trap 'echo "The smoke test failed. Look with: juju status; juju debug-log --replay" >&2' ERR

wait_ready() { "$(dirname "$0")/wait-ready.sh" "$app"; }

# Goes by the action's own result, not by the exit status of juju run.
action() { juju run "$app/leader" "$@" --wait=11m --format=json | jq -e '.[] | ., .status == "completed"'; }

# Grants a secret that holds one file, and points the option at it.
give() {
  local key=$1 file=$2 uri
  cp "$file" "$folder/$key"
  uri=$(juju add-secret "smoke-$key-$$" "$key#file=$folder/$key")
  juju grant-secret "smoke-$key-$$" "$app"
  juju config "$app" "$key-secret=$uri"
}

cluster() { kubectl --kubeconfig "$kubeconfig" --namespace kube-system "$@"; }
cloud_controllers() { cluster get pods -l k8s-app=openstack-cloud-controller-manager -o name; }

all_gone() {
  local kinds=pod,daemonset,deployment,secret,serviceaccount,clusterrole,clusterrolebinding,csidriver,storageclass left
  left=$(cluster get "$kinds" -l "juju.io/application=$app" -o name) && [[ -z $left ]]
}

cp "$1" "$folder/$app.charm"
juju deploy "$folder/$app.charm" "$app"
juju integrate "$app:external-cloud-provider" k8s
address=$(juju exec --unit k8s/leader -- network-get cluster --ingress-address)
juju run k8s/leader get-kubeconfig server="https://$address:6443" --format=json |
  jq -r '.[].results.kubeconfig' >"$kubeconfig"
give kubeconfig "$kubeconfig"
if (($# == 2)); then give credentials "$2"; else juju trust "$app"; fi
deadline=$((SECONDS + 1200))
until [[ $(juju status "$app") == *" idle "* ]]; do
  ((SECONDS < deadline))
  sleep 5
done
action adopt
wait_ready

before=$(cloud_controllers)
juju config "$app" lb-method=LEAST_CONNECTIONS
wait_ready
[[ $(cloud_controllers) != "$before" ]]

action rollout component=csi-node
action diagnose

juju remove-application "$app" --no-prompt
deadline=$((SECONDS + 600))
until all_gone; do
  ((SECONDS < deadline))
  sleep 2
done
juju remove-secret "smoke-kubeconfig-$$"
if (($# == 2)); then juju remove-secret "smoke-credentials-$$"; fi
echo "The smoke test passed."
