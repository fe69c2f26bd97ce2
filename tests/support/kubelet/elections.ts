import { type Api, ignore } from "../cluster/api.ts";
import { holdLease, LEASES } from "../programs/lease.ts";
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

  /** With `backdateMs`, a Lease passes on at once, and one that nobody holds has already been given up. */
  async hold(container: string, pods: Pod[], backdateMs: number) {
    const name = LEASES[container];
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
