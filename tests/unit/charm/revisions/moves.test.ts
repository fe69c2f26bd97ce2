import { expect, test } from "vitest";
import { blocked } from "../../../../src/base/finding.ts";
import { DAY_MS } from "../../../../src/base/time.ts";
import { cloudController } from "../../../../src/charm/components/cloud-controller/component.ts";
import { wantedRevision } from "../../../../src/charm/render/render.ts";
import { promoted, retried, retryAt, rolledBack, waysBack, withWanted } from "../../../../src/charm/revisions/moves.ts";
import { renderInput } from "../../../support/rendered.ts";

async function revision(config = {}) {
  const input = await renderInput(config);
  return wantedRevision(input, cloudController, input.spec.components.get(cloudController));
}

const CRASH = blocked("CrashLoop", "it crashes");
const BAD = { "lb-method": "SOURCE_IP" };
const [proven, bad] = [await revision(), await revision(BAD)];
function back(record) {
  const [way] = waysBack(record.current, record.proven);
  return way && rolledBack(record, cloudController, { sound: record.proven, way, finding: CRASH }, 0);
}
const failing = (current: typeof bad) => back({ current, proven });

test("there is nothing to return to from the proven revision", () => {
  expect(failing(proven)).toBeUndefined();
});

test("what has failed is applied again only when it is retried, and any other change is tried", async () => {
  const record = promoted(failing(bad));
  expect(record.failure).toMatchObject({ inputs: ["lb-method"], undo: ["lb-method=ROUND_ROBIN"] });
  expect(withWanted(record, bad).current).toEqual(proven);
  expect(withWanted(retried(record), bad).current).toEqual(bad);
  const other = await revision({ "lb-method": "LEAST_CONNECTIONS" });
  expect(withWanted(record, other)).toEqual({ current: other, proven });
});

test("a newer login of the same project stays, and another project's does not", async () => {
  const loginAfter = async (change: object) => failing(await revision({ ...BAD, ...change })).current.access.login;
  expect((await loginAfter({ password: "newer" })).password).toBe("newer");
  expect(await loginAfter({ "project-name": "other" })).toEqual(proven.access.login);
});

test("if the proven settings fail with the newer login too, that goes back as well, and there it ends", async () => {
  const both = await revision({ ...BAD, password: "newer" });
  const second = back(failing(both));
  expect([second.current, withWanted(second, both).current]).toEqual([proven, proven]);
  expect(back(second)).toBeUndefined();
  expect(JSON.stringify(second.failure)).not.toContain("newer");
});

test("only a failed pull is retried unasked, ever more slowly", () => {
  const pull = (tries: number) => retryAt({ finding: blocked("ImagePull", "not found"), at: 0, tries });
  expect([pull(1), pull(2), pull(30), retryAt(failing(bad).failure)]).toEqual([300_000, 600_000, DAY_MS, undefined]);
});
