// The charm as it was first released, packed from the project's history, is refreshed to this one.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MACHINES } from "../support/balancers/cloud.ts";
import { EXTERNAL, relateConsumer, startLibrary } from "../support/balancers/consumer.ts";
import { startedPods } from "../support/changes.ts";
import { crashLoop, PASSWORD, type World, waitFor, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { CONTROLLER, generations, ourObjects, READY } from "../support/objects.ts";
import { FIRST_RELEASE, hasRelease, packedRelease, UNUSED_ROLES } from "../support/releases.ts";

describe.runIf(hasRelease(FIRST_RELEASE))(`after a refresh from ${FIRST_RELEASE}`, () => {
  const library = startLibrary();
  let w: World;
  let consumer: Awaited<ReturnType<typeof relateConsumer>>;
  /** Juju reports an unused revision once, and the first release did not remove it. */
  let ignoredRevisions: number[];
  let before: Awaited<ReturnType<typeof picture>>;

  const stateSecret = () => [...w.juju.secrets.values()].find(({ label }) => label === "openstack-integrator-state");

  async function picture() {
    const secret = stateSecret();
    const balancers = await w.tenant.member.octavia.list("/loadbalancers");
    return {
      objects: Object.fromEntries(
        Object.entries(await ourObjects(w.api)).map(([id, { metadata }]) => [id, metadata.uid]),
      ),
      generations: await generations(w.api),
      identity: secret?.content,
      balancers: balancers.map(({ id, name, vip_address }) => [id, name, vip_address]),
      responses: await consumer.responses(),
    };
  }

  beforeAll(async () => {
    const [charm, started] = await Promise.all([packedRelease(FIRST_RELEASE), world({ deploy: false })]);
    w = started;
    const [address] = MACHINES;
    await w.tenant.createMachines(await w.tenant.createNetwork({ external: false }), [address]);
    await w.deploy({ charm, units: 2 });
    consumer = await relateConsumer(w.app, library, "control-plane", [address]);
    await consumer.request({ "api-server": { ...EXTERNAL, public: false } });
    await w.until("active", `${READY}; 1 load balancer`);
    before = await picture();
    ignoredRevisions = [...stateSecret().reported];
    await w.app.refresh();
    await w.until("active", `${READY}; 1 load balancer`);
  });
  afterAll(async () => {
    library.stop();
    await w?.stop();
  });

  test("the objects, the identity and the load balancers are the same, and each workload has rolled once", async () => {
    expect(before.balancers).toHaveLength(1);
    const after = await picture();
    const [kept, gone] = [true, false].map((isKept) =>
      Object.entries(before.objects).filter(([id]) => id in after.objects === isKept),
    );
    expect(gone.map(([id]) => id).sort()).toEqual(UNUSED_ROLES);
    expect(after).toMatchObject({ ...before, objects: Object.fromEntries(kept), generations: [2, 2, 2] });
    expect(w.juju.debugLog.filter(({ level }) => level === "WARNING" || level === "ERROR")).toEqual([]);
  });

  test("the secret's revisions that fall out of use are removed", async () => {
    const secret = stateSecret();
    const pinned = [...secret.readers.values()].map(({ revision }) => revision);
    expect(secret.revision).toBeGreaterThan(ignoredRevisions.length + 1);
    expect(new Set(secret.revisions.keys())).toEqual(new Set([...ignoredRevisions, ...pinned, secret.revision]));
  });

  test("a damaged identity blocks the charm until it is removed, and the cluster then keeps its name", async () => {
    const id = '"$(secret-info-get --label openstack-integrator-state | sed -n "1s/:$//p")"';
    const succeeded = { code: 0, stderr: "" };
    expect(await w.app.leader.exec(`secret-set ${id} format=1`)).toMatchObject(succeeded);
    await w.until("blocked", "secret openstack-integrator-state is damaged");
    expect(await w.app.leader.exec(`secret-remove ${id}`)).toMatchObject(succeeded);
    await w.until("active", READY);
    const { identity, ...rest } = await picture();
    expect(identity).toEqual({
      ...before.identity,
      "kube-control": expect.any(String),
      "outcome-key": expect.any(String),
    });
    expect(before).toMatchObject({ balancers: rest.balancers, responses: rest.responses });
  });

  test("removal leaves nothing", async () => {
    await w.app.remove();
    await waitFor(async () => (await remains(w)).length === 0, { explain: () => remains(w) });
  });

  test("a refresh whose pods fail returns to what the first release ran", async () => {
    await w.reset({ deploy: { charm: await packedRelease(FIRST_RELEASE), config: { "lb-method": "SOURCE_IP" } } });
    await w.until("active", READY);
    const isNew = ({ spec }) => spec.containers[0].env.some(({ name }) => name === "SSL_CERT_DIR");
    w.kubelet.rule(({ pod, container }) => container === CONTROLLER && isNew(pod) && crashLoop());
    await w.app.refresh();
    await w.until("blocked", /^rolled back the refresh: .*CrashLoopBackOff/);
    await waitFor(async () => {
      const [running] = await startedPods(w, CONTROLLER);
      return (
        running &&
        !isNew(running.pod) &&
        running.cloudConf.includes("SOURCE_IP") &&
        running.cloudConf.includes(PASSWORD)
      );
    });
  });
});
