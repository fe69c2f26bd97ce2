import { FindingError } from "../../../src/base/finding.ts";
import { OpenStackIntegrator } from "../../../src/charm/charm.ts";
import { withHook } from "../../../src/charm/reconcile/hook.ts";
import type { Inputs } from "../../../src/charm/spec/read.ts";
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
    reading = withHook(this.model, async ({ inputs }) => inputs);
    await reading;
    return [{ name: "active", message: "" } as const];
  }
}

const harness = new Harness(Reader, ROOT, { rethrow: true });

/** What the charm makes of these options, with no request to anything: its first complaint, or what it would use. */
export async function read(config: State["config"], state: Partial<State> = {}) {
  await harness.hook("config-changed", { config, ...state });
  const { findings, spec, clusterAccess: access, notes } = await reading;
  const conf = spec && parseCloudConf(writeGcfg(spec.settings));
  return { complaint: findings[0]?.message, conf, global: conf?.Global, spec, access: access[0], notes };
}

/** The message of the problem that `step` throws. Any other error passes through. */
export function complaintOf(step: () => unknown) {
  try {
    step();
  } catch (error) {
    if (error instanceof FindingError) return error.message;
    throw error;
  }
}
