import { onTestFinished } from "vitest";
import type { Json } from "./cluster/api.ts";
import { crashLoop } from "./kubelet/behaviours.ts";
import type { Subject } from "./kubelet/kubelet.ts";
import { CONTROLLER } from "./objects.ts";
import { recordedLog } from "./recorded/index.ts";
import { startWebhook, type WebhookSpec } from "./webhook.ts";
import type { World } from "./world.ts";

/** A change that the charm accepts, and that the cloud controller cannot start with. */
export const BAD_SETTING = { "extra-cloud-conf": "[Networking]\ninternal-network-name = gone" };
export const BAD_SETTING_LOG = "F0101 09:00:00.000000       1 main.go:71] network gone is not there\n";
/** It has no image. */
export const EMPTY_REGISTRY = "127.0.0.1:5999";

export const crashOnBadSetting = ({ container, cloudConf }: Subject) =>
  container === CONTROLLER && cloudConf.includes("gone") && crashLoop({ exitCode: 255, log: BAD_SETTING_LOG });

export const crashOnPassword =
  (password: string) =>
  ({ container, cloudConf }: Subject) =>
    container === CONTROLLER &&
    cloudConf.includes(password) &&
    crashLoop({ exitCode: 255, log: recordedLog("wrong-password", CONTROLLER) });

/** What each pod that is not ending read at its start, whatever its Secret holds now. */
export async function startedPods({ kubelet }: World, workload?: string) {
  const seen = new Map<string, Subject>();
  const lift = kubelet.rule((subject) => void seen.set(subject.pod.metadata.uid, subject));
  await kubelet.idle();
  lift();
  return [...seen.values()].filter((it) => (workload ?? it.workload) === it.workload);
}

export const confsOf = async (w: World, workload: string) => (await startedPods(w, workload)).map((it) => it.cloudConf);

export const podUids = async ({ api }: World, prefix = "") =>
  (await api.list("Pod")).flatMap(({ metadata }) => (metadata.name.startsWith(prefix) ? metadata.uid : [])).sort();

export const configSecrets = async ({ api }: World, workload: string) =>
  (await api.list("Secret"))
    .map(({ metadata }) => metadata.name)
    .filter((name) => name.startsWith(`${workload}-config-`));

export const editPods = ({ api }: World, kind: string, name: string, spec: Json) =>
  api.patch(kind, name, { spec: { template: { spec } } });

/** Changes options, and puts them back after the test. */
export async function configure({ app }: World, options: Json) {
  const before = Object.fromEntries(Object.keys(options).map((name) => [name, app.options[name] ?? null]));
  onTestFinished(() => app.config(before));
  await app.config(options);
}

/** A webhook that ends with the test, if not before. */
export async function webhook({ cluster }: World, spec: WebhookSpec) {
  const stop = await startWebhook(cluster, spec);
  onTestFinished(stop);
  return stop;
}

let passwords = 0;

/** Keystone already has it. */
export async function newPassword({ tenant }: World) {
  await tenant.setPassword(`password-${++passwords}-x`);
  return tenant.options.password;
}

export const rotate = async (w: World) => w.app.config({ password: await newPassword(w) });
