import type { World } from "../world.ts";
import { parseCloudConf } from "./gcfg.ts";

export const HOUR = 3_600_000;

/** The cluster's Secret: the [Global] of its cloud.conf, and its CA. */
export async function cloudConfig({ api }: World) {
  const data = (await api.get("Secret", "cloud-config"))?.data;
  const text = (key: string) => data?.[key] && Buffer.from(data[key], "base64").toString();
  return { global: parseCloudConf(text("cloud.conf") ?? "").Global, ca: text("endpoint-ca.cert") };
}

/** Moves the leader's record of its logins into the past, then runs update-status. */
export async function timePasses({ app }: World, ms: number) {
  const bag = app.peers.bag(app.name);
  const aged = (key: string, value: number) => (["at", "dueAt", "retryAt"].includes(key) ? value - ms : value);
  app.peers.write(app.name, { outcomes: JSON.stringify(JSON.parse(bag.outcomes, aged)) });
  return app.updateStatus();
}

/** Those of the secrets that appear in a status, a log, a hook tool's arguments, the peer data or `more`. */
export function leaked({ juju, app }: World, secrets: string[], more: unknown = "") {
  const visible = juju.visibleText + JSON.stringify([[...app.peers.bags], more]);
  const spellings = (secret: string) => [
    secret,
    JSON.stringify(secret).slice(1, -1),
    Buffer.from(secret).toString("base64"),
  ];
  return secrets.filter((secret) => spellings(secret).some((text) => visible.includes(text)));
}
