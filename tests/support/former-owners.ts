import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Json, KINDS } from "./cluster/api.ts";
import type { Remote } from "./juju/remote.ts";
import { CONTROL_PLANE, UNINITIALIZED } from "./kubelet/nodes.ts";
import { waitFor } from "./wait.ts";
import type { World } from "./world.ts";

// Stand-ins for what ran OpenStack's controllers before this charm. Each applies and deletes as the real one does.

export const OLD_CLUSTER_NAME = "kubernetes-fromtheolddays";
export const OLD_PASSWORD = "the-former-password";
export const KINDS_IN_USE =
  "Secret ServiceAccount ClusterRole ClusterRoleBinding CSIDriver StorageClass DaemonSet Deployment".split(" ");
const CONTROLLER = "openstack-cloud-controller-manager";
const DRIVER = "cinder.csi.openstack.org";

interface Settings {
  registry?: string;
  reclaimPolicy?: string;
  zone?: string;
}

function object(kind: string, name: string, content: Json = {}, metadata: Json = {}) {
  const { apiVersion, namespaced } = KINDS.get(kind) as Json;
  return {
    apiVersion,
    kind,
    metadata: { name, ...(namespaced && { namespace: "kube-system" }), ...metadata },
    ...content,
  };
}

function grant(role: string, binding: string, account: string) {
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role };
  const subjects = [{ kind: "ServiceAccount", name: account, namespace: "kube-system" }];
  return [
    object("ClusterRole", role, { rules: [{ apiGroups: [""], resources: ["events"], verbs: ["create"] }] }),
    object("ClusterRoleBinding", binding, { roleRef, subjects }),
  ];
}

function workload(kind: string, name: string, label: string, spec: Json, annotations?: Json) {
  const labels = { [label]: name };
  return object(kind, name, {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec } },
  });
}

const variables = (values: Record<string, string>) =>
  Object.entries({ CLOUD_CONFIG: "/etc/config/cloud.conf", ...values }).map(([name, value]) => ({ name, value }));
const credentials = (name: string) =>
  object("Secret", name, { type: "Opaque", data: { "cloud.conf": btoa(`[Global]\npassword = ${OLD_PASSWORD}\n`) } });

function cloudController(secretName: string, repository: string, annotations?: Json) {
  const container = {
    name: CONTROLLER,
    image: `${repository}/${CONTROLLER}:v1.27.1`,
    args: [`/bin/${CONTROLLER}`, "--cluster-name=$(CLUSTER_NAME)", "--cloud-config=$(CLOUD_CONFIG)"],
    env: variables({ CLUSTER_NAME: OLD_CLUSTER_NAME, https_proxy: "http://127.0.0.1:3128" }),
    volumeMounts: [{ name: "cloud-config-volume", mountPath: "/etc/config", readOnly: true }],
  };
  const pod = {
    serviceAccountName: "cloud-controller-manager",
    hostNetwork: true,
    nodeSelector: { [CONTROL_PLANE]: "" },
    tolerations: [{ key: UNINITIALIZED, value: "true", effect: "NoSchedule" }],
    containers: [container],
    volumes: [{ name: "cloud-config-volume", secret: { secretName } }],
  };
  return [
    object("ServiceAccount", "cloud-controller-manager"),
    ...["cloud-controller-manager", "cloud-node-controller"].flatMap((it) => grant(`system:${it}`, `system:${it}`, it)),
    workload("DaemonSet", CONTROLLER, "k8s-app", pod, annotations),
  ];
}

function cinder(secretName: string, repository: string, clusterName: string) {
  const pod = (account: string, args: string[], values: Record<string, string>) => ({
    serviceAccountName: account,
    containers: [
      {
        name: "cinder-csi-plugin",
        image: `${repository}/cinder-csi-plugin:v1.27.1`,
        args: ["/bin/cinder-csi-plugin", "--cloud-config=$(CLOUD_CONFIG)", ...args],
        env: variables(values),
        ports: [{ name: "healthz", containerPort: 9808, protocol: "TCP" }],
        volumeMounts: [{ name: "secret-cinderplugin", mountPath: "/etc/config", readOnly: true }],
      },
    ],
    volumes: [{ name: "secret-cinderplugin", secret: { secretName } }],
  });
  const [controller, node] = ["csi-cinder-controller-sa", "csi-cinder-node-sa"];
  return [
    ...[controller, node].map((name) => object("ServiceAccount", name)),
    ...["attacher", "provisioner", "snapshotter", "resizer", "nodeplugin"].flatMap((it) =>
      grant(`csi-${it}-role`, `csi-${it}-binding`, it === "nodeplugin" ? node : controller),
    ),
    workload("Deployment", "csi-cinder-controllerplugin", "app", {
      ...pod(controller, ["--cluster=$(CLUSTER_NAME)"], { CLUSTER_NAME: clusterName }),
      nodeSelector: { [CONTROL_PLANE]: "" },
    }),
    workload("DaemonSet", "csi-cinder-nodeplugin", "app", {
      ...pod(node, [], {}),
      hostNetwork: true,
      tolerations: [{ operator: "Exists" }],
    }),
  ];
}

const labelled = (it: Json, labels: Json) => ({ ...it, metadata: { ...it.metadata, labels } });

export async function listAll({ api }: World, labels: string): Promise<Json[]> {
  const lists = KINDS_IN_USE.map(async (kind) => (await api.list(kind, { labels })).map((it) => ({ ...it, kind })));
  return (await Promise.all(lists)).flat();
}

async function deleteLabelled(w: World, labels: string) {
  const found = await listAll(w, labels);
  for (const { kind, metadata } of found) await w.api.delete(kind, metadata.name);
  return found.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
}

/** One cloud controller, one CSI controller and three CSI node pods. */
export function podsRunning({ api }: World) {
  return waitFor(async () => {
    const pods = await api.list("Pod");
    return (
      pods.length === 5 &&
      pods.every((pod) => pod.status.phase === "Running" && !pod.metadata.deletionTimestamp) &&
      pods
    );
  });
}

/** openstack-cloud-controller or cinder-csi. It applies everything whenever the data on `clients` changes. */
export class Subordinate {
  readonly name: string;
  remote: Remote | undefined;
  applies = 0;
  #w: World;
  #settings: Settings;
  #seen = "";

  constructor(w: World, name: string, settings: Settings = {}) {
    this.#w = w;
    this.name = name;
    this.#settings = settings;
  }

  get #manifest() {
    return this.name === "cinder-csi" ? "cinder-csi-driver" : CONTROLLER;
  }

  async relate() {
    const react = async (remote: Remote) => {
      const sent = Object.entries(remote.bag(remote.ourUnits[0]));
      const data = Object.fromEntries(sent.filter(([key]) => !/-address$|-subnets$/.test(key)));
      if (!data.password || JSON.stringify(data) === this.#seen) return;
      this.#seen = JSON.stringify(data);
      await this.apply();
    };
    this.remote = await this.#w.app.relate("clients", { name: this.name, react });
    return this;
  }

  async apply() {
    this.applies++;
    const labels = {
      "juju.io/application": this.name,
      "juju.io/manifest": this.#manifest,
      "juju.io/manifest-version": `${this.#manifest}-v1.27.1`,
    };
    for (const it of this.#objects()) await this.#w.api.apply(labelled(it, labels), `${this.name}-${this.#manifest}`);
  }

  /** Its relation ends, then its stop hook runs. Returns what that deleted. */
  async remove() {
    await this.remote?.remove();
    return deleteLabelled(this.#w, `juju.io/application=${this.name},juju.io/manifest=${this.#manifest}`);
  }

  #objects() {
    const { registry = "rocks.canonical.com:443/cdk", reclaimPolicy = "Delete", zone } = this.#settings;
    const repository = `${registry}/provider-os`;
    if (this.#manifest === CONTROLLER) {
      const hash = { "juju.is/manifest-hash": `${this.applies}` };
      return [credentials("cloud-controller-config"), ...cloudController("cloud-controller-config", repository, hash)];
    }
    const storageClass = {
      provisioner: DRIVER,
      reclaimPolicy,
      volumeBindingMode: "WaitForFirstConsumer",
      parameters: zone && { availability: zone },
    };
    const driver = { attachRequired: true, podInfoOnMount: true, volumeLifecycleModes: ["Persistent", "Ephemeral"] };
    return [
      credentials("csi-cinder-cloud-config"),
      object("CSIDriver", DRIVER, { spec: driver }),
      object("StorageClass", "csi-cinder-default", storageClass, {
        annotations: { "storageclass.kubernetes.io/is-default-class": "false" },
      }),
      ...cinder("csi-cinder-cloud-config", repository, OLD_CLUSTER_NAME),
    ];
  }
}

/** The control plane's add-on manager, which uses kubectl. */
export class CdkAddons {
  #w: World;

  constructor(w: World) {
    this.#w = w;
  }

  async apply() {
    const repository = "rocks.canonical.com:443/cdk/k8scloudprovider";
    const items = [
      credentials("cloud-config"),
      object(
        "StorageClass",
        "cdk-cinder",
        { provisioner: DRIVER },
        { annotations: { "juju.io/workload-storage": "true" } },
      ),
      ...cloudController("cloud-config", repository),
      ...cinder("cloud-config", repository, "kubernetes"),
    ].map((it) =>
      labelled(it, { "cdk-addons": "true", ...(it.spec?.template && { "cdk-restart-on-ca-change": "true" }) }),
    );
    await this.#w.cluster.kubectl(
      ["apply", "--force", "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );
  }

  /** What it does from Kubernetes 1.29 on. */
  async retire() {
    const change = ["cdk-addons-", "cdk-restart-on-ca-change-", "cdk-addons-retired=true"];
    await this.#w.cluster.kubectl([
      "-n",
      "kube-system",
      "label",
      KINDS_IN_USE.join(),
      "-l",
      "cdk-addons=true",
      ...change,
    ]);
  }

  /** What it does once `openstack` is unrelated. Returns what it deleted. */
  prune() {
    return deleteLabelled(this.#w, "cdk-addons=true");
  }
}

const OLD_ENDPOINTS = {
  clients: { interface: "openstack-integration" },
  credentials: { interface: "keystone-credentials" },
  loadbalancer: { interface: "public-address" },
  "lb-consumers": { interface: "loadbalancer" },
};
export const OLD_OPTIONS = "auth-url region username password project-name user-domain-name project-domain-name".split(
  " ",
);
const OLD_DISPATCH = `#!/bin/sh
for id in $(relation-ids --format=json clients | tr -d '[]"' | tr , ' '); do
  printf '{"password": "\\\\"%s\\\\""}' "$(config-get --format=json password | tr -d '"')" | relation-set -r "$id" --file -
done
status-set active -- Ready
`;

/** Fills `folder` with a charm that has the former integrator's endpoints and only passes its password on. */
export function writeOldIntegrator(folder: string) {
  const options = Object.fromEntries(OLD_OPTIONS.map((name) => [name, { type: "string", default: "" }]));
  writeFileSync(join(folder, "metadata.yaml"), stringify({ name: "openstack-integrator", provides: OLD_ENDPOINTS }));
  writeFileSync(join(folder, "config.yaml"), stringify({ options }));
  writeFileSync(join(folder, "dispatch"), OLD_DISPATCH);
  chmodSync(join(folder, "dispatch"), 0o755);
  return folder;
}
