import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Deadline } from "../../base/deadline.ts";
import { blocked, FindingError } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import { attemptAsync } from "../../base/result.ts";
import type { CauseRule } from "../../dependents/causes.ts";
import { type Cause, causeOf, PASSING } from "../../dependents/causes.ts";
import { lastSeenOf, operationOf } from "../../dependents/warnings.ts";
import { warningsQuery } from "../../health/read.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { shortName } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import type { KubeObject, Resource } from "../../kube/types.ts";
import type { KubeWriter } from "../../kube/writer.ts";
import type { Footprint } from "../components/footprint.ts";
import { fromTemplate } from "../components/templates.ts";
import { NAMESPACE } from "../names.ts";
import { asOurs } from "../render/ownership.ts";
import { selfTestOwner } from "../render/removal-account.ts";

const POLL_MS = 500;
const REQUEST_MS = 15_000;

export function testFailure(cause: string, cure?: string): FindingError {
  return new FindingError(blocked("SelfTestFailed", cause, { cure }));
}

/** The objects of one self-test. All belong to one owner, so that Kubernetes deletes them if the action is killed. */
export class Trial {
  /** Of every object that it makes. */
  readonly name = `self-test-${randomBytes(4).toString("hex")}`;
  readonly #writer: KubeWriter;
  readonly #owner: Owner;
  #ownerObject: KubeObject | undefined;
  readonly #made: Resource[] = [];

  constructor(writer: KubeWriter, { owner }: Footprint) {
    this.#writer = writer;
    this.#owner = owner;
  }

  get writer(): KubeWriter {
    return this.#writer.until(new Deadline(REQUEST_MS));
  }

  get client(): KubeClient {
    return this.writer.client;
  }

  async make(object: KubeObject): Promise<KubeObject> {
    const role = fromTemplate("self-test/owner", { ...selfTestOwner(this.#owner).metadata })[0] as KubeObject;
    this.#ownerObject ??= await this.writer.apply(asOurs(role, this.#owner));
    const { apiVersion, kind, metadata } = this.#ownerObject;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" }];
    // A request that fails may have been carried out all the same.
    this.#made.push(object);
    return this.writer.apply({ ...object, metadata: { ...object.metadata, ownerReferences } });
  }

  /** Returns the last object of the template. */
  async makeFrom(template: string, values: Mapping = {}): Promise<KubeObject> {
    const made = [];
    for (const object of fromTemplate(`self-test/${template}`, { name: this.name, ...values }))
      made.push(await this.make(object));
    return made.at(-1) as KubeObject;
  }

  /** Waits until `isDone` gives a value. It fails early on a warning about one of `subjects` that time will not cure. */
  async until<T>(
    isDone: () => Promise<T | undefined | false>,
    subjects: readonly KubeObject[],
    { deadline, causes }: { readonly deadline: Deadline; readonly causes: readonly CauseRule[] },
  ): Promise<T> {
    const since = this.client.now - 2000;
    for (;;) {
      const { value, finding } = await attemptAsync(isDone);
      if (value) return value;
      if (finding && finding.reason !== "ApiUnreachable") throw new FindingError(finding);
      const cause = await this.#lastCause(subjects, since, causes);
      if (cause && !PASSING.includes(cause.code)) throw testFailure(cause.text, cause.cure);
      if (deadline.passed)
        throw testFailure(
          `not done in time${finding || cause ? `: ${finding?.message ?? cause?.text}` : ", and no event says why"}`,
          cause?.cure,
        );
      await sleep(POLL_MS);
    }
  }

  /** The object as it is now. */
  async read<T>(object: KubeObject): Promise<T> {
    const live = await this.client.get(object);
    if (!live) throw testFailure(`${shortName(object)} has been deleted`);
    return live as T;
  }

  async #lastCause(
    subjects: readonly KubeObject[],
    since: number,
    rules: readonly CauseRule[],
  ): Promise<Cause | undefined> {
    const lists = subjects.map(({ metadata }) =>
      attemptAsync(() => this.client.list(warningsQuery(NAMESPACE, metadata.uid), (it) => it)),
    );
    const events = (await Promise.all(lists))
      .flatMap(({ value }) => value?.items ?? [])
      .filter((it) => lastSeenOf(it) >= since);
    const causes = events
      .toSorted((a, b) => lastSeenOf(b) - lastSeenOf(a))
      .map((event) => causeOf(`${event.message}`, rules, operationOf(event)));
    return causes.find(({ code }) => code !== "other") ?? causes[0];
  }

  /** Deletes all that it made, newest first, and waits until the cloud has let go of it. Returns what is left. */
  async clear(deadline: Deadline): Promise<string[]> {
    const isClass = ({ kind }: Resource): boolean => kind.endsWith("Class");
    const claim = this.#made.find(({ kind }) => kind === "PersistentVolumeClaim");
    const remaining = async (): Promise<string[]> => {
      const found = await Promise.all(
        this.#made.filter((it) => !isClass(it)).map((it) => this.client.get(it).catch(ignoring(403))),
      );
      const present = found.filter((it) => it !== undefined);
      // The cloud deletes no volume that has a snapshot, and the provisioner would then wait ever longer.
      const hasSnapshot = present.some(({ kind }) => kind === "VolumeSnapshot");
      for (const object of present)
        if (!object.metadata.deletionTimestamp && !(hasSnapshot && object.kind === "PersistentVolumeClaim"))
          await this.writer.delete(object);
      return [...present.map(shortName), ...(claim && present.length === 0 ? await this.#volumes() : [])];
    };
    let left = await attemptAsync(remaining);
    while (left.value?.length !== 0 && (await deadline.pause(POLL_MS))) left = await attemptAsync(remaining);
    // A provisioner that is still at work needs its class, so the classes go last.
    for (const object of [...this.#made.filter(isClass), this.#ownerObject ?? []].flat())
      await attemptAsync(() => this.writer.delete(object));
    return left.value ?? [left.finding.message];
  }

  async #volumes(): Promise<string[]> {
    const ifOurs = (volume: KubeObject): string | undefined => {
      const { claimRef } = volume.spec as { claimRef?: Resource["metadata"] };
      return claimRef?.name === this.name && claimRef.namespace === NAMESPACE ? shortName(volume) : undefined;
    };
    return (await this.client.list({ kind: "PersistentVolume" }, ifOurs)).items;
  }
}
