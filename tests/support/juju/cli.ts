import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { parse, stringify } from "yaml";
import type { Json } from "../cluster/api.ts";
import { binary, ROOT } from "../paths.ts";
import type { World } from "../world.ts";
import { relateCanonicalKubernetes } from "./kube-control.ts";
import type { Call } from "./socket.ts";
import { failure, keyValues, parseFlags } from "./tools/command.ts";

const FLAGS = "format= wait= reset= config= m|model= trust no-prompt no-switch relations replay include=";
const LATER = { settle: false };

type Command = (args: string[], flags: Record<string, string>, cwd: string) => unknown;

/**
 * A shell in which `juju` acts on the world's model, beside a bootstrapped Canonical Kubernetes called `k8s`.
 * As in Juju, a command returns before its hooks have run, a failed action exits 0, and a new application has no leader at first.
 */
export function operatorShell(w: World, cwd = ROOT) {
  let hasLeader = w.juju.applications.size > 0;
  let hooks: Promise<unknown> = Promise.resolve();
  const secrets = new Map<string, string>();
  const runHooks = () => {
    if (hasLeader) hooks = Promise.all([hooks, w.juju.settle()]);
  };
  const fromFiles = (args: string[], dir: string) => {
    const read = (path: string) => readFileSync(resolve(dir, path), "utf8");
    const entries = Object.entries(keyValues(args)).map(([key, value]) => {
      if (key.endsWith("#file")) return [key.replace("#file", ""), read(value)];
      return [key, value.startsWith("@") ? read(value.slice(1)) : value];
    });
    return Object.fromEntries(entries);
  };

  async function runAction([target, action, ...words]: string[]) {
    if (target === "k8s/leader" && action === "get-kubeconfig")
      return { "k8s/0": { status: "completed", results: { kubeconfig: w.cluster.kubeconfig } } };
    if (!hasLeader) {
      hasLeader = true;
      throw new Error(`could not determine leader for "${w.app.name}"`);
    }
    const unit = w.app.units.find(({ name }) => name === target) ?? w.app.leader;
    const params = Object.fromEntries(Object.entries(keyValues(words)).map(([key, value]) => [key, parse(value)]));
    const { status, message, results } = await unit.run(action, params);
    return { [unit.name]: { status, message: message || undefined, results } };
  }

  const commands: Record<string, Command> = {
    "add-model": () => {},
    "destroy-model": () => {},
    async deploy([file, name], { trust }, dir) {
      w.app = await w.juju.deploy({ charm: resolve(dir, file), name, trust: Boolean(trust), ...LATER });
      hasLeader = false;
    },
    trust: () => w.app.trust(true, LATER),
    async integrate([ours, name]) {
      const [, endpoint] = ours.split(":");
      if (endpoint === "kube-control")
        await relateCanonicalKubernetes(w.app, w.cluster, { bootstrapped: true, ...LATER });
      else await w.app.relate(endpoint, { name: name.split(":")[0] }, LATER);
    },
    config([, ...args], { reset = "" }, dir) {
      const typed = Object.entries(fromFiles(args, dir)).map(([name, value]) => {
        const isText = /string|secret/.test(w.app.charm.options[name]?.type);
        return [name, isText ? value : parse(value)];
      });
      const unset = reset
        .split(",")
        .filter(Boolean)
        .map((name) => [name, null]);
      return w.app.config(Object.fromEntries([...typed, ...unset]), LATER);
    },
    "add-secret"([name, ...args], _, dir) {
      secrets.set(name, w.juju.addSecret(fromFiles(args, dir)));
      return `${secrets.get(name)}\n`;
    },
    "update-secret": ([name, ...args], _, dir) =>
      w.juju.updateSecret(secrets.get(name) ?? name, fromFiles(args, dir), LATER),
    "grant-secret": ([name]) => w.juju.grantSecret(secrets.get(name) ?? name, w.app),
    async run(args, { format }) {
      const tasks = await runAction(args);
      return format === "json" ? `${JSON.stringify(tasks)}\n` : stringify(tasks, { lineWidth: 0 });
    },
    status: () => `${w.app.name} ${w.app.status.name} ${w.app.status.message}\n`,
    "debug-log": () => w.juju.debugLog.map(({ unit, level, message }) => `${unit} ${level} ${message}\n`).join(""),
    "remove-application": () => w.app.remove(LATER),
  };

  w.juju.client = async ({ args: [name, ...words], cwd: dir }: Call) => {
    try {
      if (!commands[name]) throw new Error(`"${name}" is not a command of the stand-in`);
      const { flags, args } = parseFlags(FLAGS, words);
      const printed = await commands[name](args, flags, dir);
      runHooks();
      return { code: 0, stdout: typeof printed === "string" ? printed : "", stderr: "" };
    } catch (error) {
      return failure(error as Error);
    }
  };

  const env = {
    PATH: [join(w.juju.root, "client"), dirname(binary("kubectl")), process.env.PATH].join(":"),
    KUBECONFIG: w.cluster.file("rig.kubeconfig"),
    KUBECACHEDIR: w.cluster.file("cache"),
  };
  /** Runs the script, then waits for the hooks that it caused. Throws if a command fails. Returns what it printed. */
  return async (script: string): Promise<string> => {
    const running = promisify(execFile)("/bin/bash", ["--norc", "-eo", "pipefail", "-c", script], { env, cwd });
    const { stdout } = await running.catch((error: Json) => Promise.reject(new Error(error.message + error.stdout)));
    await hooks;
    return stdout;
  };
}

/** The shell blocks under one heading of a page. */
export function shellBlocks(page: string, heading: string) {
  const sections = readFileSync(join(ROOT, page), "utf8").split(/^##+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  if (!section) throw new Error(`${page} has no heading ${heading}`);
  return [...section.matchAll(/^```sh\n(.*?)\n```/gms)].map(([, block]) => block);
}
