const CONTROLLERS = [
  "deployment",
  "replicaset",
  "daemonset",
  "statefulset",
  "disruption",
  "persistentvolume-binder",
  "garbage-collector",
  "pod-garbage-collector",
  "taint-eviction",
  "serviceaccount",
  "serviceaccount-token",
  "resourcequota",
  "root-ca-certificate-publisher",
  "namespace",
  "persistentvolume-protection",
  "persistentvolumeclaim-protection",
];

/** Each server's flags. Files are relative to the cluster's folder. */
export function daemonFlags(ports: { api: number; etcd: number; peer: number }, etcdData: string) {
  const etcd = `http://127.0.0.1:${ports.etcd}`;
  const client = {
    kubeconfig: "rig.kubeconfig",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 2000,
    "kube-api-burst": 4000,
  };
  return {
    etcd: {
      "data-dir": etcdData,
      "listen-peer-urls": `http://127.0.0.1:${ports.peer}`,
      "listen-client-urls": etcd,
      "advertise-client-urls": etcd,
    },
    "kube-apiserver": {
      "etcd-servers": etcd,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": ports.api,
      "endpoint-reconciler-type": "none",
      "tls-cert-file": "server.crt",
      "tls-private-key-file": "server.key",
      "client-ca-file": "ca.crt",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      "service-cluster-ip-range": "10.96.0.0/16",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": "accounts.key",
      "service-account-signing-key-file": "accounts.key",
      "kubelet-preferred-address-types": "InternalIP",
      "audit-policy-file": "audit-policy.json",
      "audit-log-path": "audit.log",
      "audit-log-maxsize": 10_000,
      "enable-priority-and-fairness": false,
      // With this etcd and streamed lists on, a watch that names no resourceVersion does not stay open.
      "feature-gates": "WatchList=false",
      // It taints new nodes for the node controller to clear, whose part the kubelet stand-in plays.
      "disable-admission-plugins": "TaintNodesByCondition",
    },
    "kube-controller-manager": {
      ...client,
      controllers: CONTROLLERS.map((name) => `${name}-controller`).join(),
      "root-ca-file": "ca.crt",
      "service-account-private-key-file": "accounts.key",
    },
    "kube-scheduler": client,
  };
}

/** What a real kubelet and real controllers need besides. Only for a network namespace of the test's own. */
export function withRealNode(flags: ReturnType<typeof daemonFlags>) {
  const { "disable-admission-plugins": _, ...server } = flags["kube-apiserver"];
  const manager = flags["kube-controller-manager"];
  const more = ["node-lifecycle", "persistentvolume-attach-detach", "persistentvolume-expander"];
  return {
    ...flags,
    "kube-apiserver": {
      ...server,
      // Pods reach it at the address of the Service `kubernetes`, which is on this namespace's loopback.
      "bind-address": "0.0.0.0",
      "kubelet-client-certificate": "server.crt",
      "kubelet-client-key": "server.key",
      // Without it the cloud controller floods its log.
      "requestheader-client-ca-file": "ca.crt",
      "requestheader-allowed-names": "front-proxy",
    },
    "kube-controller-manager": {
      ...manager,
      controllers: [manager.controllers, ...more.map((name) => `${name}-controller`)].join(),
      "flex-volume-plugin-dir": "flex",
    },
  };
}

export type Daemon = keyof ReturnType<typeof daemonFlags>;

export const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  rules: [{ level: "None", users: ["rig", "system:apiserver"] }, { level: "Metadata" }],
};
