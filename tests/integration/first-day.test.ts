// The README and the tutorial, word for word, on a cluster that ran before it had an external cloud provider.
import { copyFileSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { confsOf } from "../support/changes.ts";
import * as rig from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { CONTROLLER, line, READY } from "../support/objects.ts";
import { startControllers } from "../support/programs/controllers.ts";
import { CHARM_FILE, EARLY_NODES, Reader } from "../support/reader.ts";

const TUTORIAL = "docs/tutorial.md";
const [JUJU_3, JUJU_4] = rig.JUJU_VERSIONS;
const PATIENT = { timeout: 90_000, interval: 250 };

let w: rig.World;
beforeAll(async () => {
  w = await rig.world({ deploy: false });
});
afterAll(() => w?.stop());

async function arrive(version: string, more = {}) {
  await w.reset({ deploy: false, juju: { version, ...more }, kubelet: { nodes: EARLY_NODES } });
  const reader = new Reader(w);
  return { reader, ...(await reader.downloadCloudsYaml()) };
}

async function expectReady(reader: Reader, printed: string) {
  expect(printed).toContain("handed 3 nodes to the cloud controller");
  expect(line(w.app.status)).toBe(`active: ${READY}`);
  expect(readdirSync(reader.home)).toEqual([CHARM_FILE]);
}

describe.each(rig.JUJU_VERSIONS)("on Juju %s", (version) => {
  test("the README leads to active with the credential in a secret, and then every action works", async () => {
    // Every action goes through the real dispatch once.
    const { reader, id, secret } = await arrive(version, version === JUJU_3 ? { usesThreads: false } : {});
    await expectReady(reader, await reader.deployByReadme());
    expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining(id)]);
    expect(w.app.trusted).toBe(false);

    const plans = await reader.follow("docs/how-to/changes.md", "Preview a change");
    for (const effect of ['"ROUND_ROBIN" -> "SOURCE_IP"', "StorageClass/kept", "--worker-threads=20"])
      expect(plans).toContain(effect);
    const withoutFlag = await reader.shell("juju run openstack-integrator/leader plan config='{lb-method: SOURCE_IP}'");
    expect(withoutFlag).toContain(w.juju.isJuju4 ? "run the command again with --string-args" : "restart 1 pod");

    onTestFinished(startControllers(w.api, w.tenant).stop);
    for (const action of Object.keys(w.app.charm.actions)) {
      const { status, message } = await w.app.run(action);
      expect([action, status, message]).toEqual([action, "completed", ""]);
    }
    expect(w.juju.visibleText + JSON.stringify(w.app.options)).not.toContain(secret);
    await reader.shell("juju remove-application openstack-integrator");
    await expect.poll(() => remains(w), PATIENT).toEqual([]);
  });

  test("the tutorial leads to active on Charmed Kubernetes", async () => {
    const { reader } = await arrive(version);
    await expectReady(reader, await reader.deployByTutorial("Charmed Kubernetes"));
  });
});

test("the tutorial's part for Canonical Kubernetes is the README's", () => {
  const [commands] = rig.shellBlocks(TUTORIAL, "Canonical Kubernetes");
  expect(rig.shellBlocks("README.md", "Deploy it")).toContain(commands);
});

// manual.test.ts follows it on Juju 3.6.
test("the whole tutorial works on Juju 4.0, with any other cluster", async () => {
  const { reader } = await arrive(JUJU_4);
  onTestFinished(startControllers(w.api, w.tenant).stop);
  await expectReady(reader, await reader.deployByTutorial("Any other cluster"));

  await reader.follow(TUTORIAL, "5. Use it");
  const made = async () => [
    (await w.api.get("PersistentVolumeClaim", "default/data")).status.phase,
    (await w.api.get("Service", "default/web")).status.loadBalancer.ingress?.length,
  ];
  await expect.poll(made, PATIENT).toEqual(["Bound", 1]);
  expect(await reader.follow(TUTORIAL, "6. Change a setting")).toContain("1 Service could lose traffic");
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringMatching(/manage-security-groups = "?true/)]);
  await reader.follow(TUTORIAL, "7. Clean up");
  await expect.poll(() => remains(w), PATIENT).toEqual([]);
});

test("tools/smoke.sh passes with files that Juju's snap cannot read, and leaves no copy or secret", async () => {
  const { reader } = await arrive(JUJU_3);
  mkdirSync(join(reader.home, ".config"));
  renameSync(join(reader.home, "clouds.yaml"), join(reader.home, ".config/clouds.yaml"));
  await expect(reader.shell("juju add-secret a credentials#file=.config/clouds.yaml")).rejects.toThrow("denied");
  const smoke = `"${rig.ROOT}/tools/smoke.sh" "${rig.packedCharm()}" .config/clouds.yaml`;
  expect(await reader.shell(smoke)).toContain("The smoke test passed.");
  expect([readdirSync(reader.home).sort(), w.juju.secrets.size]).toEqual([[".config", CHARM_FILE], 0]);
});

test("wait-ready.sh fails at once for an application that the model does not have", async () => {
  const reader = new Reader(w);
  copyFileSync(join(rig.ROOT, "tools/wait-ready.sh"), join(reader.home, "wait-ready.sh"));
  await expect(reader.shell("timeout 60 bash wait-ready.sh openstack-integrater")).rejects.toThrow(
    "The current model has no application openstack-integrater; see juju status.",
  );
});
