"""The least that a Python charm pays: it reads its options, makes the reads in plan.json and sets a status."""

import json
import logging
from pathlib import Path

import ops
import yaml
from lightkube import Client, KubeConfig, operators
from lightkube.resources import apps_v1, coordination_v1, core_v1, policy_v1, rbac_authorization_v1, storage_v1

RESOURCES = {
    "clusterrolebindings": rbac_authorization_v1.ClusterRoleBinding,
    "clusterroles": rbac_authorization_v1.ClusterRole,
    "configmaps": core_v1.ConfigMap,
    "controllerrevisions": apps_v1.ControllerRevision,
    "csidrivers": storage_v1.CSIDriver,
    "csinodes": storage_v1.CSINode,
    "daemonsets": apps_v1.DaemonSet,
    "deployments": apps_v1.Deployment,
    "events": core_v1.Event,
    "leases": coordination_v1.Lease,
    "namespaces": core_v1.Namespace,
    "nodes": core_v1.Node,
    "poddisruptionbudgets": policy_v1.PodDisruptionBudget,
    "pods": core_v1.Pod,
    "replicasets": apps_v1.ReplicaSet,
    "secrets": core_v1.Secret,
    "serviceaccounts": core_v1.ServiceAccount,
    "services": core_v1.Service,
    "storageclasses": storage_v1.StorageClass,
}


class Baseline(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        # Left alone, ops sends each debug line of the HTTP client to juju-log, at one process a line.
        logging.getLogger().setLevel(logging.WARNING)
        framework.observe(self.on.update_status, self.read_cluster)

    def read_cluster(self, _: ops.UpdateStatusEvent):
        client = Client(KubeConfig.from_dict(yaml.safe_load(self.config["kubeconfig"])))
        count = 0
        for read in json.loads(Path("plan.json").read_text()):
            resource = RESOURCES[read.pop("resource")]
            if selector := read.pop("fieldSelector", None):
                terms = [term.split("=") for term in selector.split(",")]
                read["fields"] = [(key[:-1], operators.not_equal(it)) if key[-1] == "!" else (key, it) for key, it in terms]
            found = [client.get(resource, **read)] if "name" in read else client.list(resource, **read)
            count += sum(1 for _ in found)
        self.unit.status = ops.ActiveStatus(f"{count} objects")
        if self.unit.is_leader():
            self.app.status = self.unit.status


ops.main(Baseline)
