import { readFileSync, writeSync } from "node:fs";
import { Api } from "../../support/cluster/api.ts";

const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** A line as klog writes it. */
export function log(level: "I" | "W" | "E" | "F", text: string) {
  const time = new Date().toISOString().replace(/^\d+-(\d+)-(\d+)T(.*)Z$/, "$1$2 $3000");
  writeSync(2, `${level}${time}       1 main.go:71] ${text}\n`);
}

export function exit(code: number, level: Parameters<typeof log>[0], text: string): never {
  log(level, text);
  process.exit(code);
}

/** Like the real programs, a stand-in ends at a flag that it does not know. */
export function readFlags(known: string): Record<string, string> {
  const flags = process.argv.slice(3).map((word) => /^--?([^=]*)(?:=(.*))?$/s.exec(word)?.slice(1) ?? [word]);
  const unknown = flags.find(([name]) => !`v ${known}`.split(/\s+/).includes(name));
  if (!unknown) return Object.fromEntries(flags.map(([name, value = "true"]) => [name, value]));
  writeSync(2, `Error: unknown flag: --${unknown[0]}\n`);
  process.exit(1);
}

/** As the pod's service account, so that a right which the charm forgot to grant is missed. */
export function inCluster() {
  const read = (name: string) => readFileSync(`${ACCOUNT}/${name}`, "utf8");
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  return new Api(`https://${host}:${port}`, read("ca.crt"), { token: read("token") });
}
