// The manual's remaining commands, typed as they stand.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { configure, confsOf, startedPods } from "../support/changes.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { ROOT, shellBlocks, type World, world } from "../support/index.ts";
import { makeCa } from "../support/net/certificates.ts";
import { CONTROLLER, CSI_NODES, READY } from "../support/objects.ts";
import { Reader } from "../support/reader.ts";
import { createAll, service } from "../support/users.ts";

const [RUNBOOKS, CHANGES, TUNING] = ["docs/how-to/runbooks.md", "docs/how-to/changes.md", "docs/how-to/tuning.md"];
const [old, next] = [makeCa("old"), makeCa("new")];
let w: World;
let gateway: Gateway;
let reader: Reader;

beforeAll(async () => {
  w = await world({ deploy: false });
  gateway = await startGateway(w, { keystone: old.issue() });
  await w.deploy({ config: { ...gateway.options, "endpoint-tls-ca": old.cert, watch: false } });
  reader = new Reader(w);
});
beforeEach(async () => void (await w.until("active", READY)));
afterAll(async () => {
  await gateway?.close();
  await w?.stop();
});

const save = (name: string, text: string) => writeFileSync(join(reader.home, name), text);
const resetAfter = (option: string) => onTestFinished(() => w.app.config({ [option]: null }));

test("the runbooks begin with what is wrong, and a mirror can be filled before an upgrade", async () => {
  expect(await reader.follow(RUNBOOKS, "Start here")).toMatch(/All is well.*No fault is open/s);
  await configure(w, { "image-registry": "mirror.example.com", paused: true });
  expect(await reader.follow(RUNBOOKS, "Upgrade Kubernetes when air-gapped")).toMatch(
    /^\S+\/cinder-csi-plugin:\S+ mirror\.example\.com\//m,
  );
});

test("a change is applied and awaited, by hand and by the script", async () => {
  await reader.follow(CHANGES, "Apply it and wait");
  copyFileSync(join(ROOT, "tools/wait-ready.sh"), join(reader.home, "wait-ready.sh"));
  await reader.follow("docs/how-to/scripting.md", "The recipe");
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringMatching(/SOURCE_IP.*manage-security-groups/s)]);
});

test("further settings come from a file, and a harmful one is confirmed", async () => {
  onTestFinished(await createAll(w.api, service("web")));
  save("extra.conf", "[LoadBalancer]\ninternal-lb = true\n");
  await reader.follow("docs/reference/cloud-conf.md", "extra-cloud-conf");
  await reader.follow(CHANGES, "Confirm a harmful change");
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining("internal-lb")]);
});

test("a new CA is trusted beside the old, and a hot-fix keeps both", async () => {
  save("old-ca.pem", old.cert);
  save("new-ca.pem", next.cert);
  await reader.shell(shellBlocks(RUNBOOKS, "Rotate a password or a CA")[1]);
  resetAfter("paused");
  await reader.follow(CHANGES, "Hot-fix");
  await w.until("blocked", "it stays so until paused=false");
  const caOfHotFix = async () =>
    (await startedPods(w, CONTROLLER)).flatMap(({ pod, files }) =>
      JSON.stringify(pod).includes("hot-fix") ? files["endpoint-ca.cert"] : [],
    );
  await expect.poll(caOfHotFix, { timeout: 90_000 }).toEqual([old.cert + next.cert]);
});

test("the login is kept on the nodes, and a sidecar gets more rights", async () => {
  await configure(w, { "storage-release": "1.31" });
  resetAfter("extra-args");
  await reader.follow(TUNING, "Keep the login on the nodes", "Give a sidecar more rights");
  await w.until("active");
  expect(await confsOf(w, CSI_NODES)).toEqual(Array(3).fill(expect.stringContaining("password")));
  expect(
    await w.cluster.kubectl([
      "auth",
      "can-i",
      "list",
      "configmaps",
      "--as=system:serviceaccount:kube-system:csi-cinder-controller-sa",
    ]),
  ).toContain("yes");
});
