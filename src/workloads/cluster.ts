import { readFileSync } from "node:fs";
import { join } from "node:path";
import { blocked, FindingError, invalidOption } from "../base/finding.ts";
import { registerSecret, shownName } from "../base/redact.ts";
import type { ClusterAccess } from "../kube/access.ts";
import { readKubeconfigContext } from "../kube/kubeconfig.ts";

const ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";
const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** Which cluster, and where in it. */
export interface Cluster {
  /** A kubeconfig's text, or base64 of it. Without one, a unit in a pod uses that pod's service account. */
  readonly kubeconfig?: string;
  /** For the objects that name none. By default that of the kubeconfig's context, or of the pod. */
  readonly namespace?: string;
  /** Where the pod has its account's `token`, `ca.crt` and `namespace`, if not in the usual folder. */
  readonly accountFolder?: string;
}

/** The way into a cluster, and the namespace that holds the record. */
export interface Home {
  readonly access: ClusterAccess;
  readonly namespace: string;
}

/** `podApi` is the API of the cluster that this unit runs in, if it runs in one. */
export function homeOf({ kubeconfig, namespace: given, accountFolder }: Cluster, podApi: string | undefined): Home {
  const { access, namespace: usual } = kubeconfig?.trim()
    ? readKubeconfigContext("kubeconfig", kubeconfig)
    : podAccount(podApi, accountFolder ?? ACCOUNT_FOLDER);
  const namespace = given?.trim() || usual || "default";
  if (NAMESPACE_NAME.test(namespace)) return { access, namespace };
  throw invalidOption(
    "namespace",
    `${shownName(namespace)} is not valid`,
    "use lower-case letters, digits and hyphens",
  );
}

function podAccount(api: string | undefined, folder: string): Home {
  const lacking = (why: string): FindingError =>
    new FindingError(blocked("NoClusterAccess", `no cluster access, since ${why}`, { cure: "set kubeconfig" }));
  if (!api) throw lacking("this unit is not in a pod");
  const read = (name: string): string => {
    try {
      return readFileSync(join(folder, name), "utf8").trim();
    } catch {
      throw lacking(`this pod cannot read ${join(folder, name)}`);
    }
  };
  const token = read("token");
  registerSecret(token);
  return {
    access: { source: "the pod's account", servers: [api], token, ca: read("ca.crt") },
    namespace: read("namespace"),
  };
}
