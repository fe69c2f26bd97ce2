import { type World, world } from "../../tests/support/index.ts";
import { deployBaseline } from "./baselines/deploy.ts";
import { type Cost, costOf, type Ended, interleave, METER, type Subject } from "./meter.ts";
import { printRow } from "./table.ts";

/** Long enough for the largest cluster on a busy machine. */
export const PATIENCE_MS = 900_000;

/** The control plane and the cloud that all sections share. */
export class Bench {
  readonly w: World;
  readonly #charm: string | undefined;

  /** `charm` is by default the packed one. */
  static async start(charm?: string): Promise<Bench> {
    return new Bench(await world({ deploy: false }), charm);
  }

  private constructor(w: World, charm: string | undefined) {
    this.w = w;
    this.#charm = charm;
  }

  /** Empties the cluster, and deploys with the charm's own defaults. No hook has run yet. */
  async deployAfresh({ watch }: { watch: boolean }): Promise<void> {
    const { w } = this;
    await w.reset({ deploy: false, juju: { wrapper: METER } });
    const config = { kubeconfig: w.proxy.kubeconfig, watch };
    await w.deploy({ charm: this.#charm, config, settle: false });
  }

  /** Returns once the charm has this status, and has nothing left to do. */
  async rest(status = "active", message = ""): Promise<void> {
    const { w } = this;
    await w.juju.settle();
    await w.until(status, message, { timeoutMs: PATIENCE_MS });
    await w.juju.settle();
  }

  /** A hook that must leave the cluster alone and keep the status, or its cost would mean nothing. */
  idleHook(hook: string, name: string, status = "active"): Subject {
    const { w } = this;
    const measure = async (): Promise<Cost> => {
      const before = w.proxy.requests.length;
      const cost = await costOf(w, () => w.app.fire(hook));
      const write = w.proxy.requests.slice(before).find((request) => request.write);
      if (write) throw new Error(`${hook} was not idle: ${write.method} ${write.path}`);
      if (w.app.status.name !== status) throw new Error(`${hook} ended ${w.app.status.name}: ${w.app.status.message}`);
      return cost;
    };
    return { name, measure };
  }

  diagnose(): Subject {
    const { w } = this;
    const run = async (): Promise<Ended> => {
      const { status, message, ...ended } = await w.app.run("diagnose");
      if (status !== "completed") throw new Error(`diagnose failed: ${message}`);
      return ended;
    };
    const measure = async (): Promise<Cost> => {
      // It records its login in the peer relation, and the hook that follows is not part of its cost.
      await w.juju.changed({ settle: false });
      return costOf(w, run).finally(() => w.juju.settle());
    };
    return { name: "`diagnose`", measure };
  }

  /** Prints the baseline and then the subjects, all measured in turns. Returns the subjects' costs. */
  async compare(subjects: readonly Subject[], runs: number): Promise<Cost[]> {
    const { python, stop } = await deployBaseline(this.w);
    const costs = await interleave([python, ...subjects], runs).finally(stop);
    for (const [{ name }, cost] of costs)
      printRow({ name, ...cost, ofPython: cost.cpuMs / Number(costs.get(python)?.cpuMs) });
    return [...costs.values()].slice(-subjects.length);
  }

  async stop(): Promise<void> {
    await this.w.stop();
  }
}
