import { afterAll, beforeAll, expect, test } from "vitest";
import { rotate } from "../support/changes.ts";
import { type Unit, type World, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { READY, writesOf } from "../support/objects.ts";

const ACCOUNT = "openstack-integrator-removal";

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

async function deployed(units: number) {
  await w.reset({ deploy: { units, config: { watch: false } } });
  await w.until("active", READY);
}

const secrets = async () => (await w.api.list("Secret")).filter(({ metadata }) => metadata.name.startsWith(ACCOUNT));
const names = async () => (await secrets()).map(({ metadata }) => metadata.name);
const heldBy = (unit: Unit) => JSON.parse(unit.state.removal).access.token;

test("after a unit has left, its token is gone, and the one that stays can still clear up", async () => {
  await deployed(2);
  const left = heldBy(w.app.leader);
  await w.app.removeUnit(w.app.leader);
  expect(await names()).toEqual([`${ACCOUNT}-1`]);
  expect(heldBy(w.app.leader)).toBe(atob((await secrets())[0].data.token));
  expect(heldBy(w.app.leader)).not.toBe(left);
  expect(await writesOf(w, () => w.app.addUnit())).toEqual([]);

  await w.app.config({ kubeconfig: null });
  await w.app.remove();
  await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual([]);
});

test("after a new login, the old token lives until the last unit holds the new one", async () => {
  await deployed(2);
  const [leader, follower] = [w.app.leader, w.app.units.find((unit) => unit !== w.app.leader)];
  const old = heldBy(follower);
  await w.tenant.setPassword("another-password-1");
  await w.app.config({ password: "another-password-1" }, { settle: false });
  await leader.fire("config-changed");
  await leader.fire("update-status");
  expect([await names(), heldBy(follower)]).toEqual([[ACCOUNT, `${ACCOUNT}-1`], old]);

  await w.juju.settle();
  expect([await names(), heldBy(follower)]).toEqual([[`${ACCOUNT}-1`], heldBy(leader)]);
  await rotate(w);
  expect(await names()).toEqual([`${ACCOUNT}-2`]);
});

test("a login that is refused replaces nothing", async () => {
  await deployed(1);
  await w.app.config({ password: "not-the-password" });
  expect(await names()).toEqual([ACCOUNT]);
});
