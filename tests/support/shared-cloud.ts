import { type CloudAddress, startCloud } from "./openstack/index.ts";

const VARIABLE = "RIG_CLOUD";

/** The cloud that vitest started for all test files, or else a new one. Each deployment gets a project of its own in it. */
export async function openCloud(): Promise<{ address: CloudAddress; close: () => Promise<void> }> {
  const shared = process.env[VARIABLE];
  return shared
    ? { address: JSON.parse(shared), close: async () => {} }
    : startCloud({ pageSize: 1000, volumeZones: ["nova"] });
}

/** vitest's global set-up. */
export async function setup() {
  const { address, close } = await openCloud();
  process.env[VARIABLE] = JSON.stringify(address);
  return close;
}
