import { describe, expect, it } from "vitest";
import { OpenStackIntegrator } from "../../../src/charm/charm.ts";
import { Memory } from "../../../src/charm/memory.ts";
import { Charm, type Status } from "../../../src/framework/index.ts";
import { Harness } from "../../../src/framework/testing/index.ts";
import { ROOT } from "../../support/paths.ts";
// Deployed charms hold this. Never edit it: a new format gets a file of its own.
import format1 from "./format-1.json" with { type: "json" };

const US = "openstack-integrator";

function stateWith({
  secret,
  outcomes,
  removal,
}: {
  secret: Record<string, string>;
  outcomes: unknown;
  removal: unknown;
}) {
  return {
    secrets: [{ uri: "secret:aaaaaaaaaaaaaaaaaaaa", label: "openstack-integrator-state", content: secret }],
    relations: [{ id: "peers:0", remoteApplication: US, data: { [US]: { outcomes: JSON.stringify(outcomes) } } }],
    stored: { removal: JSON.stringify(removal) },
  };
}

async function opened(state: ReturnType<typeof stateWith>) {
  let found: unknown;
  class Reader extends Charm {
    reconcile(): Status[] {
      const { identity, outcomes, removal } = new Memory(this.model);
      found = { secret: identity, outcomes, removal };
      return [{ name: "active", message: "" }];
    }
  }
  await new Harness(Reader, ROOT, { rethrow: true }).hook("upgrade-charm", state);
  return found;
}

describe("stored state", () => {
  it("of format 1 opens whole", async () => {
    expect(await opened(stateWith(format1))).toEqual(format1);
  });

  it("that is damaged counts as absent", async () => {
    const damaged = stateWith({ secret: { format: "1" }, outcomes: "text", removal: { format: 1, access: 7 } });
    expect(await opened(damaged)).toEqual({ secret: undefined, outcomes: { format: 1 }, removal: { format: 1 } });
  });
});

describe.each([
  ["secret openstack-integrator-state", { secret: { format: "2", shape: "unknown" } }],
  ["the peer data", { outcomes: { format: 2, login: "unknown" } }],
  ["the unit's state", { removal: { format: 2, access: "unknown" } }],
])("with %s from a newer charm", (what, newer) => {
  const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
  const before = stateWith({ ...format1, ...newer });
  const message = `${what} was written by a newer charm (format 2); refresh to that revision or a later one`;

  it("a hook is blocked, and changes none of it", async () => {
    const { state } = await harness.hook("upgrade-charm", before);
    expect(state.unitStatus).toEqual({ name: "blocked", message });
    expect(state).toMatchObject(before);
  });

  it("an action fails", async () => {
    expect(await harness.action("adopt", before)).toMatchObject({
      failure: message,
      results: { reason: "NewerFormat" },
    });
  });

  it("removal logs the command to run instead", async () => {
    const { logs } = await harness.hook("stop", { ...before, dying: [`${US}/0`] });
    const text = expect.stringContaining(
      `nothing was removed: ${message}; to clear the cluster, run: kubectl -n kube-system delete`,
    );
    expect(logs).toEqual([{ level: "WARNING", text }]);
  });
});
