import type { Cluster } from "../cluster/cluster.ts";
import type { Application } from "./application.ts";
import type { Settle } from "./juju.ts";
import type { Bag } from "./relation.ts";
import type { Remote } from "./remote.ts";

interface Options extends Settle {
  /** By default the cluster's own URL. */
  endpoints?: string[];
  /** Merged over the provider's unit data. */
  data?: Bag;
}

const COMMON = { domain: "cluster.local", "sdn-ip": "10.96.0.10", "enable-kube-dns": "True", port: "53" };
const REGISTRY = "registry.example.com:443/cdk";

function requests(remote: Remote) {
  const bags = remote.ourUnits.map((unit) => ({ unit, bag: remote.bag(unit) }));
  return bags
    .filter(({ bag }) => bag.kubelet_user && bag.auth_group)
    .map(({ unit, bag }) => ({
      unit,
      user: bag.kubelet_user,
      group: bag.auth_group,
      takesSecrets: JSON.parse(bag.schema_vers ?? "[0]").includes(1),
    }));
}

function credentials(remote: Remote, unit: string, [client, kubelet, proxy]: string[], bySecret: boolean) {
  if (!bySecret) return { client_token: client, kubelet_token: kubelet, proxy_token: proxy, scope: unit };
  const id = remote.addSecret({ "client-token": client, "kubelet-token": kubelet, "proxy-token": proxy }, unit);
  return { client_token: "", kubelet_token: "", proxy_token: "", scope: unit, "secret-id": id };
}

const hasExternalProvider = (app: Application) =>
  String(app.relations.some(({ endpoint, life }) => endpoint === "external-cloud-provider" && life === "alive"));

/** Charmed Kubernetes: the shared admin token, which outlives the relation, and the CA only over `certificates`. */
export async function relateCharmedKubernetes(
  app: Application,
  cluster: Cluster,
  options: Options & { token?: "inline" | "secret"; certificates?: boolean } = {},
) {
  const { endpoints = [cluster.url], data, token = "secret", certificates = true, ...settle } = options;
  const bag = {
    ...COMMON,
    "api-endpoints": JSON.stringify(endpoints),
    "cluster-tag": "kubernetes-4ypskxahbu3rnfgsds3pksvwe3uh0lxt",
    "registry-location": REGISTRY,
    "default-cni": '""',
    "has-xcp": hasExternalProvider(app),
    labels: '["node-role.kubernetes.io/control-plane="]',
    taints: '["node-role.kubernetes.io/control-plane:NoSchedule"]',
    ...data,
  };
  const creds: Record<string, unknown> = {
    "system:node:worker-0": { client_token: "not-ours", kubelet_token: "k", proxy_token: "p", scope: "worker/0" },
  };
  const react = (remote: Remote) => {
    for (const { unit, user, takesSecrets } of requests(remote)) {
      const tokens = [cluster.token, `kubelet-token-of-${user}`, "proxy-token"];
      creds[user] ??= credentials(remote, unit, tokens, token === "secret" && takesSecrets);
    }
    // The leader is not the first unit, so a charm that reads only one bag fails.
    return remote.setUnit(1, { creds: JSON.stringify(creds), ...data });
  };
  const hold = { settle: false };
  const control = await app.relate(
    "kube-control",
    { name: "kubernetes-control-plane", units: [bag, bag], react },
    hold,
  );
  const ca = { name: "easyrsa", units: [{ ca: cluster.ca }] };
  const authority = certificates ? await app.relate("certificates", ca, hold) : undefined;
  await app.juju.changed(settle);
  return { control, certificates: authority };
}

/** Canonical Kubernetes: a token for each unit, really revoked when that unit leaves, which takes up to 10 s. */
export async function relateCanonicalKubernetes(
  app: Application,
  cluster: Cluster,
  options: Options & { ca?: "secret" | "never" } = {},
) {
  const { endpoints = [cluster.url], data, ca = "secret", ...settle } = options;
  const users = new Map<string, Awaited<ReturnType<Cluster["tokenUser"]>>>();
  const creds: Record<string, { scope: string }> = {};
  let caSecret = "";
  const react = async (remote: Remote) => {
    for (const { unit, user, group, takesSecrets } of requests(remote)) {
      if (creds[user]) continue;
      const name = `${unit.replace("/", "-")}-relation-${remote.relation.id}`;
      const account = await cluster.tokenUser(name, group === "system:masters" ? undefined : []);
      users.set(unit, account);
      creds[user] = credentials(remote, unit, [account.token, "", ""], takesSecrets);
    }
    for (const [user, { scope }] of Object.entries(creds)) {
      if (remote.ourUnits.includes(scope)) continue;
      await users.get(scope)?.revoke();
      delete creds[user];
    }
    if (ca === "secret") caSecret ||= remote.addSecret({ "ca-certificate": cluster.ca });
    await remote.setUnit(0, {
      ...COMMON,
      "api-endpoints": JSON.stringify(endpoints),
      "ca-certificate-secret-id": caSecret,
      "cluster-tag": "k8s-5f0c1d2e3a4b49c8a7d6e5f403122130",
      "registry-location": REGISTRY,
      "default-cni": '""',
      "has-xcp": hasExternalProvider(app),
      labels: "[]",
      taints: "[]",
      creds: JSON.stringify(creds),
      ...data,
    });
  };
  return { control: await app.relate("kube-control", { name: "k8s", react }, settle), users };
}
