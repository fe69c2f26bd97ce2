// Follows the tutorial and the runbooks to the letter.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { confsOf, podUids } from "../support/changes.ts";
import * as rig from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { CONTROLLER, line, READY } from "../support/objects.ts";
import { startControllers } from "../support/programs/controllers.ts";
import { EARLY_NODES, Reader } from "../support/reader.ts";
import { tellsOneStory } from "../support/story.ts";

const tutorial = (heading: string) => rig.shellBlocks("docs/tutorial.md", heading);
const runbook = (heading: string) => rig.shellBlocks("docs/how-to/runbooks.md", heading);
const PATIENT = { timeout: 90_000, interval: 250 };

let w: rig.World;
let reader: Reader;
let shell: Reader["shell"];
let controllers: ReturnType<typeof startControllers>;

tellsOneStory();
beforeAll(async () => {
  w = await rig.world({ deploy: false, kubelet: { nodes: EARLY_NODES } });
  controllers = startControllers(w.api, w.tenant);
  reader = new Reader(w);
  ({ shell } = reader);
});
afterAll(async () => {
  await controllers?.stop();
  await w?.stop();
});

test("the tutorial leads to active, and to a changed setting", async () => {
  await reader.downloadCloudsYaml();
  await reader.deployByTutorial("Any other cluster");
  expect(line(w.app.status)).toBe(`active: ${READY}`);
  expect(await reader.follow("docs/tutorial.md", "6. Change a setting")).toContain("restart 1 pod");
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringMatching(/manage-security-groups = "?true/)]);
});

test("its claim is stuck on a quota, which the runbook finds, and then it has a volume and an address", async () => {
  await w.tenant.setVolumeQuota(0);
  await shell(tutorial("5. Use it")[0]);
  await w.until("active", "1 claim failing", { fire: false });
  const [causes, selfTest] = runbook("A claim or a Service is stuck");
  expect(await shell(causes)).toBe(
    "cloud: 1 claim failing: Cinder's quota is full: persistentvolumeclaim/default/data\n",
  );
  await w.tenant.setVolumeQuota(10);
  expect(await shell(selfTest)).toContain("result: passed");
  expect((await w.api.get("PersistentVolumeClaim", "default/data")).status.phase).toBe("Bound");
  expect((await w.api.get("Service", "default/web")).status.loadBalancer.ingress).toHaveLength(1);
});

test("the runbook for a rollback gives the cause, and a command that ends it with no restart", async () => {
  const crash = rig.crashLoop({ log: "Error: unknown flag: --bad\n" });
  onTestFinished(w.kubelet.rule(({ pod }) => pod.spec.containers[0].args?.includes("--bad") && crash));
  await w.app.config({ "extra-args": `${CONTROLLER}: [--bad]` });
  await w.until("blocked", /^rolled back .*[^)]$/, { fire: false });
  const pods = await podUids(w);
  const [why, undo] = runbook("A change was rolled back");
  expect(await shell(why)).toContain("unknown flag: --bad");
  await shell(await shell(undo));
  await w.until("active", READY);
  expect(await podUids(w)).toEqual(pods);
});

test("the runbook for a rotation ends with the new credential in the pods", async () => {
  const { id } = await reader.downloadCloudsYaml();
  await shell(runbook("Rotate a password or a CA")[0]);
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining(id)]);
});

test("the hot-fix stands while paused, and ends with the pause", async () => {
  const [pause, point] = rig.shellBlocks("docs/how-to/changes.md", "Hot-fix");
  await shell(pause);
  await shell(`echo "# mended" >> hot-fix/cloud.conf\n${point}`);
  await w.until("blocked", "is not as configured; it stays so");
  await expect.poll(() => confsOf(w, CONTROLLER), PATIENT).toEqual([expect.stringContaining("# mended")]);
  await w.app.config({ paused: false });
  await w.until("active", READY);
  expect((await confsOf(w, CONTROLLER)).join()).not.toContain("mended");
});

test("the tutorial's last step leaves nothing", async () => {
  await shell(tutorial("7. Clean up")[0]);
  await expect.poll(() => remains(w), PATIENT).toEqual([]);
  await expect.poll(() => w.tenant.member.cinder.get("/volumes"), PATIENT).toEqual({ volumes: [] });
});
