import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { crashLoop, PASSWORD, type Unit, type World, waitFor, world } from "../support/index.ts";
import { markOperations, procFile, quiet, watcherLog, watchersOf } from "../support/watcher.ts";

let w: World;
let unit: Unit;
const shows = (status: string, text = "") => w.until(status, text, { fire: false });
const pidFile = () => join(unit.dir, "watcher.pid");

function theWatcher() {
  expect(watchersOf(unit)).toEqual([unit.watcherPid]);
  return unit.watcherPid as number;
}

async function provesAlive() {
  await w.api.delete("StorageClass", "csi-cinder-default");
  await waitFor(() => w.api.get("StorageClass", "csi-cinder-default"), { explain: () => watcherLog(unit) });
  await waitFor(() => unit.pending.size === 0);
}

beforeAll(async () => {
  w = await world({ deploy: false, juju: { usesThreads: false } });
  await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig } });
  unit = w.app.leader;
  await shows("active");
  await quiet(w);
});
afterAll(() => w?.stop());

test("an idle hook keeps the watcher that runs", async () => {
  const pid = theWatcher();
  await w.app.updateStatus();
  expect(theWatcher()).toBe(pid);
});

test("no secret is in its arguments, its environment or its files", () => {
  const pid = theWatcher();
  const files = readdirSync(unit.dir).filter((name) => name.startsWith("watcher."));
  expect(files.sort()).toEqual(["watcher.log", "watcher.pid", "watcher.shown"]);
  const texts = files.map((name) => readFileSync(join(unit.dir, name), "utf8"));
  const visible = [procFile(pid, "cmdline"), procFile(pid, "environ"), ...texts].join("\n");
  for (const secret of [PASSWORD, w.cluster.token]) expect(visible).not.toContain(secret);
  expect(procFile(pid, "environ")).toMatch(/^PATH=[^\0]+\0$/);
});

test("a pid that another process has taken is not believed, and that process is left alone", async () => {
  await unit.killWatcher();
  const stranger = spawn("sleep", ["600"], { detached: true });
  onTestFinished(() => void stranger.kill());
  writeFileSync(pidFile(), `${stranger.pid}\n`);
  await w.app.updateStatus();
  expect(theWatcher()).not.toBe(stranger.pid);
  expect(procFile(stranger.pid, "cmdline")).toContain("sleep");
});

test("after a lost pid file, a suspension or a reboot, exactly one new watcher runs", async () => {
  const mishaps = [() => rmSync(pidFile()), (pid: number) => process.kill(pid, "SIGSTOP"), () => unit.reboot()];
  for (const mishap of mishaps) {
    const pid = theWatcher();
    await mishap(pid);
    await w.app.updateStatus();
    expect(theWatcher()).not.toBe(pid);
  }
  await provesAlive();
});

test("only one juju-exec waits behind a busy unit, however much changes", async () => {
  const release = join(w.juju.root, "release");
  const busy = unit.exec(`until [ -e ${release} ]; do sleep 0.2; done`);
  const wakes = () => watcherLog(unit).match(/waking/g)?.length ?? 0;
  const before = wakes();
  const lift = w.kubelet.set({ container: "cinder-csi-plugin" }, crashLoop());
  await waitFor(() => unit.pending.size === 2);
  await w.api.delete("StorageClass", "csi-cinder-default");
  await w.api.delete("DaemonSet", "csi-cinder-nodeplugin");
  await waitFor(async () => (await w.api.list("Pod", { labels: "app=csi-cinder-nodeplugin" })).length === 0);
  expect([wakes() - before, unit.pending.size]).toEqual([1, 2]);
  lift();
  writeFileSync(release, "");
  await busy;
  await waitFor(() => w.api.get("DaemonSet", "csi-cinder-nodeplugin"));
  await quiet(w);
  await shows("active");
});

test("a refresh replaces the files under a running watcher, and upgrade-charm restarts it", async () => {
  const pid = theWatcher();
  const logged = watcherLog(unit).length;
  // Between Juju's removing the old files and writing the new ones, it has no Node and no program on disk.
  for (const name of readdirSync(unit.charmDir)) rmSync(join(unit.charmDir, name), { recursive: true });
  await w.api.delete("StorageClass", "csi-cinder-default");
  await waitFor(() => watcherLog(unit).slice(logged).includes("juju-exec failed"));
  unit.installCharm();
  await waitFor(() => w.api.get("StorageClass", "csi-cinder-default"));
  expect(theWatcher()).toBe(pid);

  await w.app.refresh();
  expect(theWatcher()).not.toBe(pid);
  await provesAlive();
});

test("watch=false stops it, also without its pid file", async () => {
  process.kill(theWatcher(), "SIGSTOP");
  rmSync(pidFile());
  await w.app.config({ watch: false });
  expect(watchersOf(unit)).toEqual([]);
});

test("a watcher that cannot start costs a warning, not the status", async () => {
  await w.app.config({ watch: false });
  const obstacle = join(unit.dir, "watcher.shown.new");
  mkdirSync(obstacle);
  await w.app.config({ watch: true });
  expect(w.app.status.name).toBe("active");
  expect(JSON.stringify(w.juju.debugLog)).toContain(
    "the watcher cannot run, so the status waits for Juju's hooks: EISDIR",
  );
  rmSync(obstacle, { recursive: true });
  await w.app.updateStatus();
  await provesAlive();
});

test("a watcher whose record cannot be written is ended, as it would miss a fault that comes back", async () => {
  theWatcher();
  const obstacle = join(unit.dir, "watcher.shown.new");
  mkdirSync(obstacle);
  await w.app.updateStatus();
  expect(watchersOf(unit)).toEqual([]);
  rmSync(obstacle, { recursive: true });
  await w.app.updateStatus();
  await provesAlive();
});

test("after a 401 that has passed by the time of the hook, a new watcher runs", async () => {
  const pid = theWatcher();
  // A failed list of events would not end the watcher, since no verdict rests on them.
  w.proxy.nth(1, { status: 401 }, ({ watch, path }) => !watch && path.startsWith("/api/v1/nodes"));
  w.proxy.expireWatches();
  await waitFor(() => unit.watcherPid && unit.watcherPid !== pid, { explain: () => watcherLog(unit) });
  await provesAlive();
  expect(theWatcher()).not.toBe(pid);
});

test("new access means a new watcher, which on a revoked token wakes the charm once and ends", async () => {
  const pid = theWatcher();
  const user = await w.cluster.tokenUser("revocable");
  await w.app.config({ kubeconfig: w.cluster.kubeconfigFor({ token: user.token }, w.proxy.url) });
  expect(theWatcher()).not.toBe(pid);
  await user.revoke();
  const operations = markOperations(w);
  w.proxy.expireWatches();
  await shows("blocked", "the API server refused our login (401)");
  await quiet(w);
  expect(watchersOf(unit)).toEqual([]);
  expect(operations().filter((name) => name === "exec")).toHaveLength(1);

  await w.app.config({ kubeconfig: w.proxy.kubeconfig });
  await provesAlive();
});

test("removal stops it", async () => {
  theWatcher();
  await w.app.remove();
  expect(watchersOf(unit)).toEqual([]);
});
