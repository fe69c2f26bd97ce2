import { CdkAddons, Subordinate } from "./former-owners.ts";
import { openCharm } from "./juju/charm-file.ts";
import { shellBlocks } from "./juju/cli.ts";
import { relateCharmedKubernetes } from "./juju/kube-control.ts";
import type { Remote } from "./juju/remote.ts";
import { shell } from "./lifecycle.ts";
import type { World } from "./world.ts";

const US = "openstack-integrator";

/** The commands under one heading of docs/how-to/migration.md, block by block. */
export function guideBlocks(heading: string) {
  return shellBlocks("docs/how-to/migration.md", heading).map((block) => block.split("\n"));
}

function settings(words: string[]) {
  const pairs = words.filter((word) => !word.startsWith("--")).map((word) => word.split("="));
  return Object.fromEntries(
    pairs.map(([key, value]) => [key, /^(true|false)$/.test(value) ? value === "true" : value]),
  );
}

/** Carries out an operator's commands on a world. It throws at one that fails, or that it does not know. */
export class Operator {
  readonly subordinates = new Map<string, Subordinate>();
  readonly addons: CdkAddons;
  /** By our endpoint. */
  readonly relations = new Map<string, Remote>();
  /** All that the former owners deleted. */
  readonly deleted: string[] = [];
  #w: World;
  #oldCharm: string;

  constructor(w: World, oldCharm: string) {
    this.#w = w;
    this.#oldCharm = oldCharm;
    this.addons = new CdkAddons(w);
  }

  /** Returns the output of each command. */
  async run(commands: string[]) {
    const outputs = [];
    for (const command of commands) {
      outputs.push(await (command.startsWith("kubectl ") ? shell(this.#w, command) : this.#juju(command)));
    }
    return outputs;
  }

  async #juju(command: string) {
    const [, verb, target, ...rest] = command.split(" ");
    const [application, endpoint] = target.split(":");
    if (verb === "refresh") return this.#refresh(rest[0] === "--switch" ? this.#oldCharm : undefined);
    if (verb === "config" && target === US) return this.#w.app.config(settings(rest));
    if (verb === "config") return settings(rest).channel ? this.addons.retire() : undefined;
    if (verb === "run") return this.#action(rest[0], settings(rest.slice(1)));
    if (verb === "deploy") return void this.subordinates.set(target, new Subordinate(this.#w, target));
    if (verb === "integrate" && application === US) return this.#integrate(endpoint, rest[0]);
    if (verb === "integrate")
      return endpoint === "openstack" ? void (await this.#subordinate(application).relate()) : undefined;
    if (verb === "remove-relation") return this.#unrelate(endpoint);
    if (verb !== "remove-application") throw new Error(`unknown command: ${command}`);
    for (const name of [target, ...rest]) this.deleted.push(...(await this.#subordinate(name).remove()));
  }

  async #refresh(file: string | undefined) {
    const { app } = this.#w;
    const { metadata } = await openCharm(file);
    const interfaces = ({ provides, requires }: typeof metadata, name: string) =>
      JSON.stringify([provides?.[name]?.interface, requires?.[name]?.interface]);
    for (const { endpoint, life, isPeer } of app.relations) {
      if (life !== "dead" && !isPeer && interfaces(metadata, endpoint) !== interfaces(app.charm.metadata, endpoint))
        throw new Error(`would break relation "${endpoint}"`);
    }
    await app.refresh(file);
  }

  async #action(name: string, params: object) {
    const { status, message, results } = await this.#w.app.run(name, params);
    if (status !== "completed") throw new Error(`${name} failed: ${message}`);
    return results;
  }

  async #integrate(endpoint: string, name: string) {
    const { app, cluster } = this.#w;
    const remote =
      endpoint === "kube-control"
        ? (await relateCharmedKubernetes(app, cluster, { certificates: false })).control
        : await app.relate(endpoint, { name, units: [endpoint === "certificates" ? { ca: cluster.ca } : {}] });
    this.relations.set(endpoint, remote);
  }

  async #unrelate(endpoint: string) {
    await (this.relations.get(endpoint) as Remote).unrelate();
    if (endpoint === "clients") this.deleted.push(...(await this.addons.prune()));
  }

  #subordinate(name: string) {
    return this.subordinates.get(name) as Subordinate;
  }
}
