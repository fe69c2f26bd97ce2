import { Problem } from "../../../src/base/finding.ts";
import { OpenStackIntegrator } from "../../../src/charm/charm.ts";
import { isConfig } from "../../../src/charm/generated/config.ts";
import { type Inputs, readInputs } from "../../../src/charm/inputs.ts";
import { Harness, type State } from "../../../src/framework/testing/index.ts";
import { writeGcfg } from "../../../src/openstack/gcfg.ts";
import { ROOT } from "../paths.ts";
import { parseCloudConf } from "./gcfg.ts";

export const SINGLES = {
  "auth-url": "https://127.0.0.1:1/v3",
  region: "RegionOne",
  username: "k8s",
  password: "correct-horse-battery",
  "project-name": "kubernetes",
  "domain-name": "Default",
};

let reading: Promise<Inputs>;

class Reader extends OpenStackIntegrator {
  override async reconcile() {
    reading = readInputs(this.model, this.model.config(isConfig));
    await reading;
    return [{ name: "active", message: "" } as const];
  }
}

const harness = new Harness(Reader, ROOT, { rethrow: true });

/** What the charm makes of these options, with no request to anything: its first complaint, or what it would use. */
export async function read(config: State["config"], state: Partial<State> = {}) {
  await harness.hook("config-changed", { config, ...state });
  const { findings, wishes, access, notes } = await reading;
  const conf = wishes && parseCloudConf(writeGcfg(wishes.settings));
  return { complaint: findings[0]?.message, conf, global: conf?.Global, wishes, access: access[0], notes };
}

/** The message of the problem that `step` throws. Any other error passes through. */
export function complaintOf(step: () => unknown) {
  try {
    step();
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}
