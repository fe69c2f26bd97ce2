import { basename } from "node:path";
import { afterAll, afterEach, beforeEach, expect } from "vitest";
import { throwOnCrash } from "./juju/crashes.ts";
import { beginOrder, describeOrder } from "./juju/order.ts";

beginOrder(basename(expect.getState().testPath ?? ""));
beforeEach(({ task, onTestFailed }) => {
  beginOrder(task.name);
  onTestFailed(() => console.error(describeOrder()));
});
afterEach(throwOnCrash);
afterAll(throwOnCrash);
