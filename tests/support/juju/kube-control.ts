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

const COMMON = {
  domain: "cluster.local",
  "sdn-ip": "10.96.0.10",
  "enable-kube-dns": "True",
  port: "53",
  "default-cni": '""',
};

/**
 * The provider's half of the interface library, at 0.3.3. It finds an existing secret by its label, and then does not
 * know the secret's id. So it publishes an id only in the hook that makes the secret.
 */
class Provider {
  /** The number of the unit that leads. */
  leader: number;
  readonly #secrets = new Set<string>();

  constructor(leader: number) {
    this.leader = leader;
  }

  /** The id of a secret that is new, else undefined. */
  share(remote: Remote, label: string, content: Bag, to?: string) {
    if (this.#secrets.has(label)) return undefined;
    this.#secrets.add(label);
    return remote.addSecret({ ...content, endpoint: "kube-control" }, to);
  }

  /** As if the secret had been made before this relation. */
  alreadyHas(label: string) {
    this.#secrets.add(label);
  }

  /** The leader's own `creds`, with an entry for each request that it can answer. */
  async sign(remote: Remote, tokensFor: (request: Request) => string[] | Promise<string[]>, inline = false) {
    const creds = JSON.parse(remote.bag(`${remote.name}/${this.leader}`).creds ?? "{}");
    for (const request of requests(remote)) {
      const { user, unit: scope, takesSecrets } = request;
      const [client, kubelet, proxy] = await tokensFor(request);
      if (inline || !takesSecrets) {
        creds[user] = { client_token: client, kubelet_token: kubelet, proxy_token: proxy, scope };
        continue;
      }
      const id = this.share(
        remote,
        user,
        { "client-token": client, "kubelet-token": kubelet, "proxy-token": proxy },
        scope,
      );
      if (id) creds[user] = { client_token: "", kubelet_token: "", proxy_token: "", scope, "secret-id": id };
    }
    return creds as Record<string, { scope: string }>;
  }
}

type Request = ReturnType<typeof requests>[number];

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
    "registry-location": "rocks.canonical.com:443/cdk",
    "has-xcp": hasExternalProvider(app),
    labels: '["node-role.kubernetes.io/control-plane="]',
    taints: '["node-role.kubernetes.io/control-plane:NoSchedule"]',
    ...data,
  };
  // The leader is not the first unit, so a charm that reads only one bag fails.
  const provider = new Provider(1);
  const worker = { client_token: "not-ours", kubelet_token: "k", proxy_token: "p", scope: "worker/0" };
  const publish = async (remote: Remote, later?: Settle) => {
    const tokens = ({ user }: Request) => [cluster.token, `kubelet-token-of-${user}`, "proxy-token"];
    const creds = { "system:node:worker-0": worker, ...(await provider.sign(remote, tokens, token === "inline")) };
    await remote.setUnit(provider.leader, { creds: JSON.stringify(creds), ...data }, later);
  };
  const hold = { settle: false };
  const spec = { name: "kubernetes-control-plane", units: [bag, bag], react: publish };
  const control = await app.relate("kube-control", spec, hold);
  const ca = { name: "easyrsa", units: [{ ca: cluster.ca }] };
  const authority = certificates ? await app.relate("certificates", ca, hold) : undefined;
  await app.juju.changed(settle);
  return {
    control,
    certificates: authority,
    /** The former leader clears its `creds`. */
    async changeLeader() {
      await control.setUnit(provider.leader, { creds: "" }, hold);
      provider.leader = 1 - provider.leader;
      await publish(control);
    },
  };
}

/**
 * Canonical Kubernetes: a token for each unit, really revoked when that unit leaves, which takes up to 10 s.
 * With `bootstrapped`, the cluster was there before the relation, so its CA never comes.
 */
export async function relateCanonicalKubernetes(
  app: Application,
  cluster: Cluster,
  options: Options & { bootstrapped?: boolean } = {},
) {
  const { endpoints = [cluster.url], data, bootstrapped, ...settle } = options;
  const users = new Map<string, Awaited<ReturnType<Cluster["tokenUser"]>>>();
  const provider = new Provider(0);
  if (bootstrapped) provider.alreadyHas("ca-certificate");
  const publish = async (remote: Remote) => {
    const creds = await provider.sign(remote, async ({ unit, group }) => {
      const name = `${unit.replace("/", "-")}-relation-${remote.relation.id}`;
      const user = users.get(unit) ?? (await cluster.tokenUser(name, group === "system:masters" ? undefined : []));
      users.set(unit, user);
      return [user.token, "", ""];
    });
    for (const [user, { scope }] of Object.entries(creds)) {
      if (remote.ourUnits.includes(scope)) continue;
      await users.get(scope)?.revoke();
      delete creds[user];
    }
    const caSecret = provider.share(remote, "ca-certificate", { "ca-certificate": cluster.ca });
    await remote.setUnit(provider.leader, {
      ...COMMON,
      "api-endpoints": JSON.stringify(endpoints),
      ...(caSecret && { "ca-certificate-secret-id": caSecret }),
      "cluster-tag": "k8s-5f0c1d2e3a4b49c8a7d6e5f403122130",
      "registry-location": "ghcr.io/canonical/cdk",
      "has-xcp": hasExternalProvider(app),
      labels: "[]",
      taints: "[]",
      creds: JSON.stringify(creds),
      ...data,
    });
  };
  const control = await app.relate("kube-control", { name: "k8s", react: publish }, settle);
  return {
    control,
    users,
    /** A new unit leads, and the former leader leaves with the only data that named the secrets. */
    async replaceLeader() {
      await control.addUnit({}, { settle: false });
      await control.removeUnit(provider.leader++, { settle: false });
      await publish(control);
    },
  };
}
