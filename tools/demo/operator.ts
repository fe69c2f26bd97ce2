import { basename } from "node:path";
import { stringify } from "yaml";
import { shellWord } from "../../src/base/text.ts";
import {
  type Json,
  packedCharm,
  relateCharmedKubernetes,
  type Unit,
  type World,
  waitFor,
} from "../../tests/support/index.ts";
import type { Tenant } from "../../tests/support/openstack/index.ts";
import * as show from "./narration.ts";

export const APP = "openstack-integrator";
const LATER = { settle: false };

/** Prints each command as a person would type it, carries it out, and prints what the charm answers. */
export class Operator {
  readonly w: World;
  /** The entries of each deployment that has been removed. */
  readonly histories: string[] = [];
  /** How much of the unit's status history has been printed. */
  #printed = 0;

  constructor(w: World) {
    this.w = w;
  }

  get unit(): Unit {
    return this.w.app.leader;
  }

  async deploy(options: Record<string, string | boolean> = {}): Promise<void> {
    const flags = Object.entries({ credentials: "@clouds.yaml", ...options }).map((it) => `--config ${it.join("=")}`);
    show.command(`juju deploy ./${basename(packedCharm())} ${flags.join(" ")}`);
    const config = { credentials: cloudsYaml(this.w.tenant.options), ...options };
    this.w.app = await this.w.juju.deploy({ config, ...LATER });
    this.#printed = this.unit.history.length;
  }

  async integrate(): Promise<void> {
    const { app, cluster } = this.w;
    show.command(`juju integrate ${APP}:external-cloud-provider kubernetes-control-plane`);
    await app.relate("external-cloud-provider", { name: "kubernetes-control-plane" }, LATER);
    show.command(`juju integrate ${APP}:kube-control kubernetes-control-plane`);
    show.command(`juju integrate ${APP}:certificates easyrsa`);
    await relateCharmedKubernetes(app, cluster, LATER);
  }

  /** As in Juju, it returns before `config-changed` has run. `null` resets the option. */
  async config(name: string, value: string | boolean | null): Promise<void> {
    show.command(`juju config ${APP} ${value === null ? `--reset ${name}` : `${name}=${shellWord(`${value}`)}`}`);
    await this.w.app.config({ [name]: value }, LATER);
  }

  /** Throws if the action fails. With `shown`, it prints only those results. */
  async run(action: string, params: Record<string, string | boolean> = {}, shown?: string[]): Promise<Json> {
    const words = Object.entries(params).map(([name, value]) => `${name}=${shellWord(`${value}`)}`);
    // Juju passes a map on as it was typed only with this flag.
    if (words.some((word) => word.includes("{"))) words.unshift("--string-args");
    show.command(["juju run", `${APP}/leader`, action, ...words, "--wait=11m"].join(" "));
    const { status, message, results } = await this.unit.run(action, params, { onLog: show.output });
    // The log has had the summary.
    const { summary: _, ...rest } = results;
    const chosen = shown ? Object.fromEntries(shown.map((key) => [key, results[key]])) : rest;
    show.output(stringify(chosen, { lineWidth: 0 }));
    if (status !== "completed") throw new Error(`${action} failed: ${message}`);
    this.#printed = this.unit.history.length;
    return results;
  }

  async keepHistory(): Promise<void> {
    this.histories.push((await this.unit.run("history")).results.entries);
  }

  async kubectl(words: string): Promise<void> {
    show.command(`kubectl ${words}`);
    show.output(await this.w.cluster.kubectl(words.split(" ")));
  }

  /** Lets the hooks that are due run, and follows the status to the one expected. It never fires `update-status`. */
  async follow(name: string, message = /^/): Promise<void> {
    await Promise.all([this.w.juju.settle(), this.watchStatus(name, message)]);
    await this.w.juju.settle();
  }

  /** Prints each new status until the unit has this one. */
  async watchStatus(name: string, message = /^/): Promise<void> {
    const { unit } = this;
    show.command("juju status --watch 1s");
    let last = "";
    const reached = (): boolean => {
      for (const status of [...unit.history.slice(this.#printed), unit.status]) {
        if (last !== status.name + status.message) show.status(unit.name, status);
        last = status.name + status.message;
      }
      this.#printed = unit.history.length;
      return unit.status.name === name && message.test(unit.status.message);
    };
    await waitFor(reached, { timeoutMs: 120_000 }).catch(() => {
      throw new Error(`Expected the status ${name}, matching ${message}, but it stayed as shown`);
    });
  }
}

function cloudsYaml(options: Tenant["options"]): string {
  const { region, ...login } = options;
  const auth = Object.fromEntries(Object.entries(login).map(([name, value]) => [name.replaceAll("-", "_"), value]));
  return stringify({ clouds: { demo: { auth, region_name: region } } });
}
