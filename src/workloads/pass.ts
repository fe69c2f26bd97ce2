import { randomBytes } from "node:crypto";
import { type Finding, worstFirst } from "../base/finding.ts";
import { counted, nameSome } from "../base/text.ts";
import { assess } from "../health/assess.ts";
import { type Observed, withEvidence, withObjects } from "../health/read.ts";
import type { KubeClient } from "../kube/client.ts";
import { type ChangeSet, desiredIn, diff, having } from "../kube/diff.ts";
import { kindNamed, servedName } from "../kube/kinds.ts";
import { findObject, isWorkload, namesOf } from "../kube/objects.ts";
import type { Owner } from "../kube/owner.ts";
import { convergeInRounds } from "../kube/rounds.ts";
import type { KubeObject } from "../kube/types.ts";
import type { KubeWriter } from "../kube/writer.ts";
import type { Verdict, WatchTarget } from "../watcher/protocol.ts";
import { verdictOf } from "../watcher/verdict.ts";
import { type Compared, releaseStuckPods, writeRules } from "./apply.ts";
import { asOwned, type Manifest } from "./manifests.ts";
import { namespacesOf, observe, queriesOf } from "./observe.ts";
import { definePlaces, isAt, type Place, type Placed, type PreciousKind, place } from "./places.ts";
import { readRecord, recordObject, recordReference } from "./record.ts";
import { syncFindings, unservedFindings } from "./sync-findings.ts";

const ASSESS_OPTIONS = { judgesOthers: true };

/** The cluster, and our part of it. */
export interface Site {
  readonly client: KubeClient;
  readonly owner: Owner;
  /** The namespace of the record, and the one that this unit last found it in. */
  readonly home: string;
  readonly formerHome?: string;
  readonly alsoDelete: readonly PreciousKind[];
}

/** What only the leader has. */
export interface Writing {
  readonly writer: KubeWriter;
  readonly onRollout: (workloads: readonly KubeObject[]) => void;
}

export interface Judged {
  /** Worst first. None means that the rendered objects run, and are healthy. */
  readonly findings: readonly Finding[];
  readonly summary: readonly string[];
  readonly workloads: readonly KubeObject[];
  /** Whether the record is in the site's home. */
  readonly hasRecord: boolean;
  readonly target: WatchTarget;
  readonly verdict: Verdict;
}

/** Reads the cluster, brings it to the manifests if this unit writes, and judges it. Without manifests it only judges. */
export async function runPass(site: Site, manifests?: readonly Manifest[], writing?: Writing): Promise<Judged> {
  const { client, owner, home } = site;
  const record = await readRecord(client, owner, home, site.formerHome);
  const placed = manifests && (await place(client, manifests, record.places, home));
  const places = definePlaces([...record.places, ...(placed?.places ?? [])], site.alsoDelete);
  if (!placed) return judge(site, places, await observe(client, places, owner), []);

  const digestKey = record.digestKey ?? (writing ? randomBytes(32).toString("hex") : "");
  const look = (): Promise<Reading> => compare(site, placed, places, digestKey);
  const recordAt = recordReference(owner, home);
  let reading = await look();
  const applied =
    writing &&
    (await convergeInRounds(
      writing.writer,
      reading.changes,
      () => ({ ...writeRules(reading, recordAt), beforeRollout: writing.onRollout }),
      async () => {
        reading = await look();
        return reading.changes;
      },
    ));
  const faults = [
    ...unservedFindings(reading.unserved, manifests),
    ...syncFindings(reading.changes, recordAt, applied?.refusals),
    ...(writing ? await releaseStuckPods(writing.writer, reading.observed) : []),
  ];
  return judge(site, places, reading.observed, faults, reading.changes);
}

type Reading = Compared & Pick<Placed, "unserved">;

async function compare(site: Site, placed: Placed, places: readonly Place[], digestKey: string): Promise<Reading> {
  const { client, owner, home } = site;
  const observed = await observe(client, places, owner);
  // The record can know a kind whose definition has since been deleted.
  const { served = [], lost = [] } = Object.groupBy(placed.objects, ({ kind }) =>
    observed.unlisted?.includes(kind) ? "lost" : "served",
  );
  const present = [recordReference(owner, home), ...placed.objects, ...observed.objects];
  const used = places.filter((it) => present.some((object) => isAt(it, object)));
  const record = recordObject(owner, home, { digestKey, places: used });
  const changes = await diff(client, asOwned([record, ...served], owner, digestKey), observed.objects, owner);
  const unserved = [...placed.unserved, ...lost.map((object) => ({ ...object, kind: servedName(object.kind) }))];
  // An object whose version is misspelt is still wanted, though it now looks extra.
  return {
    observed,
    unserved,
    changes: unserved.length > 0 ? changes.filter(({ sync }) => sync !== "extra") : changes,
  };
}

async function judge(
  site: Site,
  places: readonly Place[],
  observed: Observed,
  faults: readonly Finding[],
  changes?: ChangeSet,
): Promise<Judged> {
  // An object without our labels is not listed, and is judged all the same.
  const unlisted = having(changes ?? [], "correct", "changed", "terminating").flatMap(({ live }) =>
    live && !findObject(observed.objects, live) ? live : [],
  );
  const { objects, snapshot: bare } = withObjects(observed.snapshot, [...observed.objects, ...unlisted]);
  const snapshot = await withEvidence(site.client, namespacesOf(places), bare);
  const health = assess(snapshot, ASSESS_OPTIONS);
  const target = watchTarget(site, places, namesOf(objects.filter(isWorkload)), changes && desiredIn(changes));
  const pods = health.workloads.map(({ name, settled, wanted }) => `${name} ${settled}/${wanted}`).join(", ");
  return {
    findings: worstFirst([...faults, ...health.findings.map((it) => ({ ...it, isFromAssessment: true }))]),
    summary: [
      pods || `${counted(Math.max(0, objects.length - 1), "object")} applied`,
      ...(health.deadNodes.length > 0 ? [`not Ready: ${nameSome(health.deadNodes)}`] : []),
    ],
    workloads: objects.filter(isWorkload),
    hasRecord: findObject(objects, recordReference(site.owner, site.home)) !== undefined,
    target,
    verdict: verdictOf({ ...observed, snapshot: { ...observed.snapshot, events: snapshot.events } }, target),
  };
}

/** The watcher's orders: to follow these places, and to hold them against the desired objects. */
export function watchTarget(
  { client, owner }: Site,
  places: readonly Place[],
  workloadNames: readonly string[] = [],
  desired?: readonly KubeObject[],
): WatchTarget {
  const queries = queriesOf(places, owner);
  return {
    access: client.connection.access,
    queries,
    kinds: queries.map(({ kind }) => kindNamed(kind)),
    owner,
    namespace: namespacesOf(places),
    namePrefixes: workloadNames.toSorted(),
    assessOptions: ASSESS_OPTIONS,
    desired,
  };
}
