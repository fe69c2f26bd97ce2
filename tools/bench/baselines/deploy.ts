import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { stringify } from "yaml";
import { Juju, pathOf, ROOT, scratch, type World } from "../../../tests/support/index.ts";
import { costOf, METER, type Subject } from "../meter.ts";
import type { FloorPlan } from "./floor.ts";

const FLOOR_KINDS = ["Node", "Pod", "DaemonSet", "Deployment", "ReplicaSet", "Secret"];
const PYTHON = join(ROOT, ".tools/baseline/bin/python");

export interface Baselines {
  readonly floor: Subject;
  readonly snapshotFloor: Subject;
  readonly python: Subject;
  stop(): Promise<void>;
}

/** Each baseline is a charm in a model of its own, so it is started and measured exactly as ours is. */
export async function deployBaselines(w: World): Promise<Baselines> {
  const juju = await Juju.start({ wrapper: METER });
  const root = scratch("baselines");
  const deploy = async (name: string, program: string, command: string, plan: unknown): Promise<Subject> => {
    const folder = join(root.path, `baseline-${"abc"[juju.applications.size]}`);
    writeCharm(folder, command, plan);
    writeProgram(folder, program);
    const { leader } = await juju.deploy({ charm: folder, config: { kubeconfig: w.proxy.kubeconfig }, settle: false });
    return { name, measure: () => costOf({ juju, proxy: w.proxy }, () => leader.fire("update-status")) };
  };
  const node = `'${w.app.leader.charmDir}/bin/node'`;
  const flags = nodeFlags(w.app.leader.charmDir);
  const reads = await readsOfIdleHook(w);
  return {
    floor: await deploy("Floor: `node:https`", "floor.ts", `${node} ./floor.cjs`, floorPlan(w)),
    snapshotFloor: await deploy(
      "Floor with our snapshot and flags",
      "floor.ts",
      `${node} ${flags} ./floor.cjs`,
      floorPlan(w),
    ),
    python: await deploy("Python: `ops` and `lightkube`", "charm.py", `'${PYTHON}' ./charm.py`, reads.map(asLightkube)),
    async stop(): Promise<void> {
      await juju.stop();
      root.remove();
    },
  };
}

/** From the packed `dispatch`, since the snapshot is valid only under the flags that it was built with. */
function nodeFlags(charmDir: string): string {
  const flags = /bin\/node (.*) \S+$/m.exec(readFileSync(join(charmDir, "dispatch"), "utf8"))?.[1];
  if (!flags) throw new Error("The charm's dispatch gives Node no flags");
  return flags.replaceAll("./", `'${charmDir}'/`);
}

function writeCharm(folder: string, command: string, plan: unknown): void {
  mkdirSync(folder);
  writeFileSync(join(folder, "metadata.yaml"), stringify({ name: folder.split("/").at(-1) }));
  writeFileSync(join(folder, "config.yaml"), stringify({ options: { kubeconfig: { type: "string" } } }));
  writeFileSync(join(folder, "plan.json"), JSON.stringify(plan));
  writeFileSync(join(folder, "dispatch"), `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
}

function writeProgram(folder: string, program: string): void {
  const source = join(import.meta.dirname, program);
  if (program.endsWith(".py")) copyFileSync(source, join(folder, program));
  else buildSync({ entryPoints: [source], outfile: join(folder, "floor.cjs"), format: "cjs", platform: "node" });
}

function floorPlan({ proxy, cluster, app }: World): FloorPlan {
  const ours = `?${new URLSearchParams({ labelSelector: `juju.io/application=${app.name}` })}`;
  const urls = FLOOR_KINDS.map((kind) => proxy.url + pathOf(kind) + (kind === "Node" ? "" : ours));
  return { urls, ca: cluster.ca, token: cluster.token };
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
  const terms = (searchParams.get("labelSelector") ?? "").matchAll(/([^,= ]+)(?:=([^,]*)| in \((.*?)\))?/g);
  return {
    resource: pathname.split("/").at(-1),
    namespace: namespace ?? (pathname.endsWith("/events") ? "*" : undefined),
    fieldSelector: searchParams.get("fieldSelector"),
    labels: Object.fromEntries([...terms].map(([, key, value, values]) => [key, value ?? values?.split(",") ?? null])),
    chunk_size: Number(searchParams.get("limit")) || undefined,
  };
}
