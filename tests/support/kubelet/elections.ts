import { type Api, ignore } from "../cluster/api.ts";
import { holdLease, LEASES, SHARE_LEASES } from "../programs/lease.ts";
import type { Pod } from "./pod.ts";

/** The leader elections of the programs that the kubelet stand-in pretends to run. */
export class Elections {
  /** Nobody takes these Leases, as when a program hangs before its election. */
  readonly boycotted = new Set<string>();
  readonly #api: Api;
  readonly #holders = new Map<string, { id: string; renewAt: number }>();

  constructor(api: Api) {
    this.#api = api;
  }

  /** Both drivers have sidecars of the same names. */
  async hold(container: string, pods: Pod[], backdateMs: number) {
    const { true: ofShares = [], false: others = [] } = Object.groupBy(pods, ({ object }) =>
      String(object.metadata.name.startsWith("csi-manila-")),
    );
    await this.#hold(LEASES[container], container, others, backdateMs);
    if (container in SHARE_LEASES) await this.#hold(SHARE_LEASES[container], container, ofShares, backdateMs);
  }

  /** With `backdateMs`, a Lease passes on at once, and one that nobody holds has already been given up. */
  async #hold(name: string, container: string, pods: Pod[], backdateMs: number) {
    const running = pods.flatMap(({ object, containers }) =>
      containers
        .filter(({ spec, state }) => spec.name === container && state.running && !this.boycotted.has(name))
        .map(({ state }) => `${object.metadata.name}_${state.running.startedAt}`),
    );
    const holder = this.#holders.get(name);
    const id = running.find((it) => it === holder?.id) ?? running[0];
    if (id === holder?.id && (!holder || Date.now() < holder.renewAt)) return;
    if (id && (await holdLease(this.#api, name, id, backdateMs, Date.parse(id.split("_")[1]))))
      this.#holders.set(name, { id, renewAt: Date.now() + (backdateMs ? 20_000 : 2000) });
    if (id) return;
    if (backdateMs) await this.#api.patch("Lease", name, { spec: { holderIdentity: "" } }).catch(ignore(404));
    this.#holders.delete(name);
  }
}
