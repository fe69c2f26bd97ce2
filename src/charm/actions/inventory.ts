import { Deadline } from "../../base/deadline.ts";
import { blocked, FindingError } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import { attemptAsync, unwrap } from "../../base/result.ts";
import { counted, inWords, oneLine, shellWord } from "../../base/text.ts";
import type { Results } from "../../framework/index.ts";
import { askerOf } from "../../openstack/asker.ts";
import type { Quota } from "../../openstack/quotas.ts";
import { identityOf } from "../cloud-check/needs.ts";
import type { Holding, Stock, Taken } from "../components/holdings.ts";
import { COMPONENTS } from "../components/list.ts";
import { usersReader } from "../components/users.ts";
import { markOf } from "../provides/load-balancers/requests.ts";
import { ownHoldings } from "../provides/load-balancers/stocks.ts";
import type { Hook } from "../reconcile/hook.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import { numbered, someLines } from "./numbered.ts";
import { requireLeader } from "./run.ts";

const INVENTORY_MS = 120_000;
/** The programs' own default, and what people call a cluster when they have but one. */
const COMMON_NAME = /^(kubernetes|k8s|cluster|cluster\.local|default|local|prod|production|dev|test|staging)$/i;
/** The charm, and the Kubernetes charms, end a name with a random part. */
const UNIQUE_NAME = /-[a-z\d]{32}$/;

type Counted = Taken & { readonly stock: Stock };

/** Lists what the cluster has in OpenStack. It only reads. */
export async function inventory(hook: Hook): Promise<Results> {
  requireLeader(hook);
  const { model, inputs, state, logins } = hook;
  const deadline = new Deadline(INVENTORY_MS);
  const looked = await reconcile(hook, { intent: "look" });
  const { credentials } = looked.runningLogin ?? unwrap(inputs.cloudAccess);
  const session = unwrap(await logins.confirm(credentials, deadline));
  const client = looked.observation && looked.client?.until(deadline);
  const clusterName = state.identity?.["cluster-name"] ?? "";
  const unreadable = (): Promise<never> =>
    Promise.reject(new FindingError(looked.fault ?? blocked("NoClusterAccess", "the cluster cannot be read")));
  const ask = {
    ...askerOf(session, deadline, client ? usersReader(client) : unreadable),
    clusterName,
    serverIds: new Set(looked.observation?.snapshot.nodes.flatMap((node) => identityOf(node).serverId ?? [])),
  };

  const whyNameless = looked.fault?.message ?? "it has not been deployed to yet";
  const unread = inputs.hasCluster && !clusterName ? [`the cluster, whose name is not known: ${whyNameless}`] : [];
  const read = async <T>(what: string, work: () => Promise<T>): Promise<T | undefined> => {
    const { value, finding } = await attemptAsync(work);
    // A cloud without the service holds nothing of its kind.
    if (finding && finding.reason !== "CatalogIncomplete") unread.push(`${what}: ${finding.brief ?? finding.message}`);
    return value;
  };
  const own = ownHoldings(markOf(model.environment), state.outcomes.balancers ?? {});
  const stocks = COMPONENTS.flatMap((it) => it.stocks ?? []);
  const all: Counted[] = [];
  for (const stock of stocks) {
    // The cluster is read anew after each list of the cloud.
    const fresh = { ...ask, users: client ? usersReader(client) : unreadable };
    const taken = clusterName ? await read(`${stock.kind}s`, () => stock.take(fresh)) : undefined;
    const ours = await read(`the charm's own ${stock.kind}s`, async () => own[stock.kind]?.(ask));
    all.push({ stock, missing: taken?.missing, held: [...(taken?.held ?? []), ...(ours ?? [])] });
  }
  const quotas: Quota[] = [];
  for (const { quotas: quotasOf, title } of COMPONENTS)
    quotas.push(
      ...((await read(`the quotas of ${title}`, async () => quotasOf?.(ask, { settings: [], objects: [] }))) ?? []),
    );
  return resultsOf(all, clusterName, quotas, unread);
}

function resultsOf(
  all: readonly Counted[],
  clusterName: string,
  quotas: readonly Quota[],
  unread: readonly string[],
): Results {
  const isShared = COMMON_NAME.test(clusterName) || all.some(({ held }) => held.some((it) => it.isUsedElsewhere));
  const stocks = all.map((it) => ({ ...it, held: it.held.filter(({ isByName }) => !isShared || !isByName) }));
  const withheld = all.flatMap(({ held }) => held).length - stocks.flatMap(({ held }) => held).length;
  // What holds on to another thing goes first.
  const orphans = stocks
    .toSorted((a, b) => Number(isHeldBack(a.stock)) - Number(isHeldBack(b.stock)))
    .flatMap(({ stock, held }) => held.filter(({ owner }) => !owner).map((it) => orphanOf(it, stock)));
  const missing = stocks.flatMap(({ stock, missing = [] }) =>
    missing.map(({ owner, id }) => ({ object: owner, lacks: `${stock.kind} ${sanitize(id, 80)}` })),
  );
  const amounts = stocks.flatMap(({ stock, held }) =>
    held.length > 0 ? counted(held.length, stock.kind.replace("-", " ").replace(" ip", " IP")) : [],
  );
  const sentences = [
    `The cluster has ${inWords(amounts) || "nothing"} in OpenStack${unread.length > 0 ? ", as far as that could be read" : ""}.`,
    orphans.length > 0 && `Nothing refers to ${orphans.length} of these: read orphans before you delete any.`,
    missing.length > 0 &&
      `${counted(missing.length, "Kubernetes object")} under missing ${missing.length > 1 ? "refer" : "refers"} to something that is gone.`,
  ];
  return {
    summary: sentences.filter(Boolean).join(" "),
    "cluster-name": clusterName || undefined,
    caution: cautionOf(clusterName, isShared, withheld),
    ...Object.fromEntries(stocks.map(({ stock, held }) => [`${stock.kind}s`, numbered(held.map(shown))])),
    orphans: numbered(orphans),
    missing: numbered(missing),
    quotas: Object.fromEntries(
      [...Map.groupBy(quotas, ({ service }) => service.toLowerCase())].map(([service, some]) => [
        service,
        some.map(quotaLine).join("\n"),
      ]),
    ),
    unread: someLines(unread),
  };
}

/** The cloud deletes no volume that has a snapshot. */
function isHeldBack({ kind }: Stock): boolean {
  return !kind.endsWith("snapshot");
}

function shown({ id, size, address, owner }: Holding): Results {
  return {
    id: sanitize(id, 80),
    size,
    address: address && sanitize(address, 80),
    owner: sanitize(owner ?? "none", 600),
  };
}

function orphanOf(holding: Holding, { kind, deletion, keptFor }: Stock): Results {
  const { id, name, formerOwner } = holding;
  return {
    ...shown(holding),
    owner: undefined,
    kind,
    name: name ? sanitize(name, 255) : undefined,
    "made-for": formerOwner && sanitize(formerOwner, 600),
    "may-be-kept-because": holding.keptFor ?? keptFor,
    command: `openstack ${deletion} ${id.startsWith("-") ? "-- " : ""}${shellWord(oneLine(id))}`,
  };
}

function cautionOf(name: string, isShared: boolean, withheld: number): string | undefined {
  if (isShared)
    return `The name ${name} is too common to be sure, so ${counted(withheld, "thing")} that only the name ties to this cluster ${withheld === 1 ? "is" : "are"} left out.`;
  return name && !UNIQUE_NAME.test(name)
    ? `Orphans are found by the name ${name}. Make sure that no other cluster in this project has it.`
    : undefined;
}

function quotaLine({ resource, used, limit }: Quota): string {
  return `${resource}: ${used} of ${limit < 0 ? "no limit" : limit}`;
}
