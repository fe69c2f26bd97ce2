import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { Juju, ROOT, scratch, type World } from "../../../tests/support/index.ts";
import { type Cost, costOf, METER, type Subject } from "../meter.ts";

const PYTHON = join(ROOT, ".tools/baseline/bin/python");

/** The baseline is a charm in a model of its own, so it is started and measured exactly as ours is. */
export async function deployBaseline(w: World): Promise<{ python: Subject; stop(): Promise<void> }> {
  const juju = await Juju.start({ wrapper: METER });
  const root = scratch("baseline");
  const folder = join(root.path, "baseline");
  writeCharm(folder, `'${PYTHON}' ./charm.py`, (await readsOfIdleHook(w)).map(asLightkube));
  copyFileSync(join(import.meta.dirname, "charm.py"), join(folder, "charm.py"));
  const { leader } = await juju.deploy({ charm: folder, config: { kubeconfig: w.proxy.kubeconfig }, settle: false });
  const measure = (): Promise<Cost> => costOf({ juju, proxy: w.proxy }, () => leader.fire("update-status"));
  return {
    python: { name: "Python: `ops` and `lightkube`", measure },
    async stop(): Promise<void> {
      await juju.stop();
      root.remove();
    },
  };
}

function writeCharm(folder: string, command: string, plan: unknown): void {
  mkdirSync(folder);
  writeFileSync(join(folder, "metadata.yaml"), stringify({ name: folder.split("/").at(-1) }));
  writeFileSync(join(folder, "config.yaml"), stringify({ options: { kubeconfig: { type: "string" } } }));
  writeFileSync(join(folder, "plan.json"), JSON.stringify(plan));
  writeFileSync(join(folder, "dispatch"), `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
}

/** Recorded, so that the Python charm keeps making the same reads as ours. It fetches later pages by itself. */
async function readsOfIdleHook({ proxy, app }: World): Promise<URL[]> {
  const before = proxy.requests.length;
  await app.fire("update-status");
  return proxy.requests
    .slice(before)
    .filter(({ watch, status }) => !watch && status === 200)
    .map(({ path }) => new URL(path, proxy.url))
    .filter(({ searchParams }) => !searchParams.has("continue"));
}

function asLightkube({ pathname, searchParams }: URL): Record<string, unknown> {
  const namespace = /\/namespaces\/([^/]+)/.exec(pathname)?.[1];
  if (pathname.endsWith(`/namespaces/${namespace}`)) return { resource: "namespaces", name: namespace };
  const [, resource, name] = /\/namespaces\/[^/]+\/([^/]+)\/([^/]+)$/.exec(pathname) ?? [];
  if (name) return { resource, name, namespace };
  const terms = (searchParams.get("labelSelector") ?? "").matchAll(/([^,= ]+)(?:=([^,]*)| in \((.*?)\))?/g);
  return {
    resource: pathname.split("/").at(-1),
    namespace: namespace ?? (pathname.endsWith("/events") ? "*" : undefined),
    fieldSelector: searchParams.get("fieldSelector"),
    labels: Object.fromEntries([...terms].map(([, key, value, values]) => [key, value ?? values?.split(",") ?? null])),
    chunk_size: Number(searchParams.get("limit")) || undefined,
  };
}
