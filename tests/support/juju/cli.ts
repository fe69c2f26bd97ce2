import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { stringify } from "yaml";
import type { Json } from "../cluster/api.ts";
import { binary, ROOT } from "../paths.ts";
import type { Deployment } from "../world.ts";
import type { Options } from "./checks.ts";
import { relateCanonicalKubernetes, relateCharmedKubernetes } from "./kube-control.ts";
import { parseGoYaml, readArguments } from "./parameters.ts";
import { nextHook } from "./resolver.ts";
import type { Call } from "./socket.ts";
import { failure, keyValues, parseFlags } from "./tools/command.ts";

const FLAGS =
  "format= wait= reset= config= m|model= u|unit= trust string-args no-prompt no-switch relations replay include=";
const LATER = { settle: false };
/** The other applications of the model. */
const NEIGHBOURS = ["k8s", "kubernetes-control-plane", "easyrsa"];
/** The leader of `k8s`, on the model's own network and behind Juju's security group. Nothing is sent to either. */
const PRIVATE_ADDRESS = "127.0.2.1";
const SHUT_PUBLIC_SERVER = "https://127.0.0.1:1";

type Command = (args: string[], flags: Record<string, string>, cwd: string) => unknown;

/**
 * A shell in which `juju` acts on the world's model, beside a bootstrapped Canonical Kubernetes called `k8s`.
 * As in Juju, a command returns before its hooks have run, a failed action exits 0, and a new application has no leader at first.
 * As its snap, `juju` reads only files under `home` that are not hidden. `juju deploy` starts from the options in `preset`.
 */
export function operatorShell(w: Deployment, home = ROOT, preset: Options = {}) {
  let hasLeader = w.juju.applications.size > 0;
  let hooks: Promise<unknown> = Promise.resolve();
  const secrets = new Map<string, string>();
  /** The actions that have failed, each with its message. */
  const failures: string[] = [];
  const runHooks = () => {
    if (hasLeader) hooks = Promise.all([hooks, w.juju.settle()]);
  };
  const readable = (dir: string, file: string) => {
    const path = resolve(dir, file);
    if (relative(home, path).startsWith(".")) throw new Error(`open ${path}: permission denied`);
    return path;
  };
  const fromFiles = (args: string[], dir: string) => {
    const read = (file: string) => readFileSync(readable(dir, file), "utf8");
    const entries = Object.entries(keyValues(args)).map(([key, value]) => {
      if (key.endsWith("#file")) return [key.replace("#file", ""), read(value)];
      return [key, value.startsWith("@") ? read(value.slice(1)) : value];
    });
    return Object.fromEntries(entries);
  };

  function kubeconfigOfK8s({ server }: Json) {
    const isOpen = [`https://${PRIVATE_ADDRESS}:6443`, w.cluster.url].includes(server);
    return isOpen ? w.cluster.kubeconfig : w.cluster.kubeconfig.replace(w.cluster.url, SHUT_PUBLIC_SERVER);
  }

  async function runAction(target: string, action: string, params: Json) {
    if (target === "k8s/leader" && action === "get-kubeconfig")
      return { "k8s/0": { status: "completed", results: { kubeconfig: kubeconfigOfK8s(params) } } };
    const [application] = target.split("/");
    const app = w.juju.applications.get(application);
    // Juju says the same of an application that does not exist.
    if (!app || !hasLeader) {
      hasLeader ||= Boolean(app);
      throw new Error(`could not determine leader for "${application}"`);
    }
    const unit = app.units.find(({ name }) => name === target) ?? app.leader;
    const { status, message, results } = await unit.run(action, params);
    if (status !== "completed") failures.push(`${action}: ${message}`);
    return { [unit.name]: { status, message: message || undefined, results } };
  }

  /** A new machine has booted by the second time that anyone looks at its unit. */
  function status([name]: string[], { format }: Record<string, string>) {
    const apps = [...w.juju.applications.values()].filter((app) => !name || app.name === name);
    if (format === "json") {
      const entries = apps.map(({ name, status }) => [
        name,
        { "application-status": { current: status.name, message: status.message } },
      ]);
      return `${JSON.stringify({ applications: Object.fromEntries(entries) })}\n`;
    }
    const isBooting = !hasLeader;
    hasLeader = w.juju.applications.size > 0;
    const rows = apps.flatMap(({ units }) =>
      units.map((unit) => {
        const agent = isBooting ? "allocating" : unit.pending.size > 0 || nextHook(unit) ? "executing" : "idle";
        const mark = unit.isLeader && !isBooting ? "*" : "";
        return [unit.name + mark, unit.status.name, agent, unit.machine, unit.status.message];
      }),
    );
    return [["Unit", "Workload", "Agent", "Machine", "Message"], ...rows].map((row) => `${row.join("  ")}\n`).join("");
  }

  const commands: Record<string, Command> = {
    "add-model": () => {},
    "destroy-model": () => {},
    async deploy([file, name], { trust }, dir) {
      const charm = readable(dir, file);
      w.app = await w.juju.deploy({ charm, name, config: preset, trust: Boolean(trust), ...LATER });
      hasLeader = false;
    },
    trust: () => w.app.trust(true, LATER),
    async integrate([ours, theirs]) {
      const [[, endpoint], [name]] = [ours.split(":"), theirs.split(":")];
      if (endpoint === "certificates") await w.app.relate(endpoint, { name, units: [{ ca: w.cluster.ca }] }, LATER);
      else if (endpoint !== "kube-control") await w.app.relate(endpoint, { name }, LATER);
      else if (name === "k8s") await relateCanonicalKubernetes(w.app, w.cluster, { bootstrapped: true, ...LATER });
      else await relateCharmedKubernetes(w.app, w.cluster, { certificates: false, ...LATER });
    },
    config([application, ...args], { reset = "" }, dir) {
      if (NEIGHBOURS.includes(application)) return undefined;
      if (!w.juju.applications.has(application)) throw new Error(`application "${application}" not found`);
      const typed = Object.entries(fromFiles(args, dir)).map(([name, value]) => {
        const isText = /string|secret/.test(w.app.charm.options[name]?.type);
        return [name, isText ? value : parseGoYaml(value)];
      });
      const unset = reset
        .split(",")
        .filter(Boolean)
        .map((name) => [name, null]);
      return w.app.config(Object.fromEntries([...typed, ...unset]), LATER);
    },
    "add-secret"([name, ...args], _, dir) {
      if (secrets.has(name)) throw new Error(`secret with name "${name}" already exists`);
      secrets.set(name, w.juju.addSecret(fromFiles(args, dir)));
      return `${secrets.get(name)}\n`;
    },
    "update-secret": ([name, ...args], _, dir) =>
      w.juju.updateSecret(secrets.get(name) ?? name, fromFiles(args, dir), LATER),
    "grant-secret": ([name]) => w.juju.grantSecret(secrets.get(name) ?? name, w.app),
    "remove-secret": ([name]) => w.juju.removeSecret(secrets.get(name) ?? name),
    async run([target, action, ...words], { format, "string-args": areStrings }) {
      const tasks = await runAction(target, action, readArguments(words, Boolean(areStrings)));
      return format === "json" ? `${JSON.stringify(tasks)}\n` : stringify(tasks, { lineWidth: 0 });
    },
    exec(words, { u: unit }) {
      if (unit === "k8s/leader" && words.join(" ") === "network-get cluster --ingress-address")
        return `${PRIVATE_ADDRESS}\n`;
      throw new Error(`the stand-in cannot run "${words.join(" ")}" on ${unit}`);
    },
    status,
    "debug-log": () => w.juju.debugLog.map(({ unit, level, message }) => `${unit} ${level} ${message}\n`).join(""),
    "remove-relation": ([ours]) => w.app.relations.find(({ endpoint }) => ours.endsWith(`:${endpoint}`))?.destroy(),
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
    HOME: home,
    PATH: [join(w.juju.root, "client"), dirname(binary("kubectl")), process.env.PATH].join(":"),
    KUBECONFIG: w.cluster.file("rig.kubeconfig"),
    KUBECACHEDIR: w.cluster.file("cache"),
  };
  /** Runs the script, then waits for the hooks that it caused. Throws if a command fails. Returns what it printed. */
  async function shell(script: string): Promise<string> {
    const running = promisify(execFile)("/bin/bash", ["--norc", "-eo", "pipefail", "-c", script], { env, cwd: home });
    const { stdout } = await running.catch((error: Json) => Promise.reject(new Error(error.message + error.stdout)));
    await hooks;
    return stdout;
  }
  return Object.assign(shell, { failures });
}

/** The shell blocks under one heading of a page. */
export function shellBlocks(page: string, heading: string) {
  const sections = readFileSync(join(ROOT, page), "utf8").split(/^##+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  if (!section) throw new Error(`${page} has no heading ${heading}`);
  return [...section.matchAll(/^```sh\n(.*?)\n```/gms)].map(([, block]) => block);
}
