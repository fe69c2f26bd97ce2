import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "./cluster/api.ts";
import { freePort } from "./net/ports.ts";
import { ROOT } from "./paths.ts";
import { scratch, start, stop } from "./processes.ts";
import { waitFor } from "./wait.ts";

const BIN = join(ROOT, ".tools/prometheus/bin");

export const HAS_PROMETHEUS = existsSync(BIN);

/** Runs in a new folder that holds these files, as JSON. Throws with its output if it fails. */
export function promtool(args: string[], files: Json = {}, input = "") {
  try {
    execFileSync(join(BIN, "promtool"), args, { cwd: folderWith(files), input, stdio: "pipe" });
  } catch ({ stdout, stderr }) {
    throw new Error(`${stdout}${stderr}`);
  }
}

function folderWith(files: Json) {
  const { path } = scratch("prometheus");
  for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), JSON.stringify(content));
  return path;
}

/** Scrapes a unit's `cos-agent` jobs every second, with the labels that the collector would add. */
export async function startPrometheus({ metrics_alert_rules: rules, metrics_scrape_jobs: jobs }: Json, labels: Json) {
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: ["rules.yaml"],
    scrape_configs: jobs.map((job: Json) => ({
      ...job,
      static_configs: job.static_configs.map((it: Json) => ({ ...it, labels })),
    })),
  };
  const address = `127.0.0.1:${await freePort()}`;
  const args = ["--config.file=config.yaml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const cwd = folderWith({ "config.yaml": config, "rules.yaml": rules });
  const child = start(join(BIN, "prometheus"), args, { cwd, stdio: "ignore" });
  async function get(path: string) {
    const { data, error } = (await (await fetch(`http://${address}/api/v1/${path}`)).json()) as Json;
    if (error) throw new Error(error);
    return data;
  }
  const query = async (text: string): Promise<Json[]> => (await get(`query?query=${encodeURIComponent(text)}`)).result;
  await waitFor(async () => (await query("up == 1")).length > 0, { everyMs: 250 });
  return {
    query,
    firing: async (): Promise<Json[]> => (await get("alerts")).alerts.filter(({ state }: Json) => state === "firing"),
    stop: () => stop(child),
  };
}
