import type { Deadline } from "../../base/deadline.ts";
import { sanitize } from "../../base/redact.ts";
import type { CauseRule } from "../../dependents/causes.ts";
import { bytesOf } from "../../dependents/subjects.ts";
import { podSpecOf, reference } from "../../kube/objects.ts";
import { FIELD_MANAGER } from "../../kube/owner.ts";
import type { Claim, KubeObject, Pod, Service, VolumeSpec } from "../../kube/types.ts";
import type { Storage } from "../components/component.ts";
import type { Check } from "./checks.ts";
import { type Trial, testFailure } from "./trial.ts";

const EXPANDED = "2Gi";

export interface Setup {
  readonly checks: readonly Check[];
  readonly storage?: Storage;
  /** Those of the tested driver and of the balancers, since two drivers can fail in the same words. */
  readonly causes: readonly CauseRule[];
  readonly storageClass?: KubeObject;
  readonly nodePlugin?: KubeObject;
  readonly controller?: KubeObject;
  /** A node on which the driver runs, for a volume that no pod will use. */
  readonly node?: string;
  readonly deadline: Deadline;
  /** Whether Neutron has this floating IP. Undefined if it is not asked. */
  isFloating(address: string): Promise<boolean | undefined>;
}

/** The steps of a self-test. Each returns what it has shown, or throws its cause. */
export class Steps implements Record<Check, () => Promise<string>> {
  readonly #trial: Trial;
  readonly #setup: Setup;
  /** The claim, and then its pod. */
  readonly #subjects: KubeObject[] = [];
  #service: KubeObject | undefined;
  #volume = "";
  #address = "";

  constructor(trial: Trial, setup: Setup) {
    this.#trial = trial;
    this.#setup = setup;
  }

  async volume(): Promise<string> {
    const { checks, node, storage } = this.#setup;
    const hasPod = checks.includes("mount");
    const claim = await this.#trial.makeFrom("claim", {
      storageClass: await this.#deletingClass(),
      accessMode: storage?.accessMode,
      node: hasPod ? undefined : node,
    });
    this.#subjects.push(claim);
    if (hasPod) this.#subjects.push(await this.#makePod());
    this.#volume = await this.#until(async () => {
      const { spec, status } = await this.#trial.read<Claim>(claim);
      return status?.phase === "Bound" && spec?.volumeName;
    });
    return `made ${this.#volume}`;
  }

  async mount(): Promise<string> {
    const node = await this.#until(async () => {
      const { spec, status } = await this.#trial.read<Pod>(this.#subjects[1] as KubeObject);
      const failed = status?.initContainerStatuses?.find(({ state }) => state?.terminated?.exitCode);
      if (failed)
        throw testFailure(
          `it cannot ${failed.name} the volume: ${sanitize(failed.state?.terminated?.message ?? "no cause is on record")}`,
        );
      if (status?.phase === "Failed")
        throw testFailure(`its pod failed: ${sanitize(status.message ?? "no cause is on record")}`);
      return status?.phase === "Running" && spec.nodeName;
    });
    return `wrote and read on ${node}`;
  }

  async expand(): Promise<string> {
    const [claim, pod] = this.#subjects as [KubeObject, KubeObject?];
    const patch = { spec: { resources: { requests: { storage: EXPANDED } } } };
    await this.#trial.writer.mergePatch(claim, patch, FIELD_MANAGER);
    // A claim grows only once a kubelet has grown its file system.
    const size = async (): Promise<string | undefined> =>
      pod
        ? (await this.#trial.read<Claim>(claim)).status?.capacity?.storage
        : (await this.#trial.read<{ spec: VolumeSpec }>(reference("PersistentVolume", this.#volume) as KubeObject)).spec
            .capacity?.storage;
    await this.#until(async () => bytesOf(await size()) >= bytesOf(EXPANDED));
    return `grew to ${EXPANDED}`;
  }

  async snapshot(): Promise<string> {
    const snapshot = await this.#trial.makeFrom("snapshot", {
      driver: this.#setup.storage?.driver,
      parameters: this.#setup.storage?.snapshotParameters,
    });
    type Status = { readonly readyToUse?: boolean; readonly error?: { readonly message?: string } };
    await this.#until(async () => {
      const { status } = await this.#trial.read<{ status?: Status }>(snapshot);
      if (status?.readyToUse || !this.#setup.deadline.passed) return status?.readyToUse;
      throw testFailure(
        status ? sanitize(status.error?.message ?? "not done in time") : "no snapshot controller took it up",
      );
    }, [snapshot]);
    return "ready to use";
  }

  async "load-balancer"(): Promise<string> {
    const service = await this.#trial.makeFrom("service", {
      isInternal: `${!this.#setup.checks.includes("floating-ip")}`,
    });
    this.#address = await this.#until(async () => {
      const [ingress] = (await this.#trial.read<Service>(service)).status?.loadBalancer?.ingress ?? [];
      return ingress?.ip ?? ingress?.hostname;
    }, [service]);
    this.#service = service;
    return `got ${this.#address}; no traffic was sent to it`;
  }

  /** The cloud controller falls back to a private address, and says so at most in an event. */
  async "floating-ip"(): Promise<string> {
    const query = {
      kind: "Event",
      namespace: this.#service?.metadata.namespace,
      fieldSelector: `involvedObject.uid=${this.#service?.metadata.uid}`,
    };
    const { items } = await this.#trial.client.list(query, ({ reason }) => reason);
    const isForced = items.some((reason) =>
      /ForcedInternal|ExternalNetworkSearchFailed|FloatingIPSkipped/.test(`${reason}`),
    );
    const isFloating = isForced ? false : await this.#setup.isFloating(this.#address);
    if (isFloating === false)
      throw testFailure(`${this.#address} is a private address`, "check floating-network-id and internal-lb");
    return isFloating
      ? `${this.#address} is a floating IP in Neutron`
      : `no event says that ${this.#address} is private; Neutron was not asked`;
  }

  #until<T>(isDone: () => Promise<T | undefined | false>, subjects = this.#subjects): Promise<T> {
    return this.#trial.until(isDone, subjects, this.#setup);
  }

  /** A class that retains its volumes is tested through a copy that deletes them. */
  async #deletingClass(): Promise<string> {
    const { metadata, ...fields } = this.#setup.storageClass as KubeObject;
    if (fields.reclaimPolicy === "Delete") return metadata.name;
    const copy = { ...fields, metadata: { name: this.#trial.name }, reclaimPolicy: "Delete" };
    return (await this.#trial.make(copy)).metadata.name;
  }

  #makePod(): Promise<KubeObject> {
    const { containers, serviceAccountName, imagePullSecrets, affinity } = podSpecOf(this.#setup.nodePlugin);
    return this.#trial.makeFrom("pod", {
      image: containers?.find(({ name }) => name === this.#setup.storage?.nodePlugin.container)?.image,
      ...this.#setup.storage?.probe(this.#trial.name.slice(-8)),
      serviceAccount: serviceAccountName,
      imagePullSecrets,
      affinity,
      tolerations: podSpecOf(this.#setup.controller).tolerations,
    });
  }
}
