import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { json } from "./http.ts";

const venv = join(import.meta.dirname, "../../../.tools/openstack");
const python = join(venv, "bin/python");
const script = (name: string) => join(import.meta.dirname, "python", name);

export type ServiceName = "keystone" | "neutron" | "octavia" | "nova" | "cinder" | "manila";
export type Certificates = { root: string; intermediate: string; leaf: string; key: string };
export type Backend = Awaited<ReturnType<typeof startBackend>>;

function environment() {
  if (!existsSync(join(venv, ".installed"))) throw new Error("Run `make .tools/openstack/.installed` first.");
  // Nothing is inherited: a proxy or OS_* variable could send the services elsewhere.
  return {
    TMPDIR: tmpdir(),
    XDG_CACHE_HOME: join(venv, "cache"),
    PYTHONUTF8: "1",
    PYTHONWARNINGS: "ignore",
    EVENTLET_NO_GREENDNS: "yes",
  };
}

export async function makeCertificates(host = "127.0.0.1"): Promise<Certificates> {
  const { stdout } = await promisify(execFile)(python, [script("certificates.py"), host], { env: environment() });
  return JSON.parse(stdout);
}

/** Returns as soon as the port is bound; requests queue until the service has loaded. */
export async function startBackend(name: ServiceName, settings: object = {}) {
  const child = spawn(python, [script("serve.py"), name, JSON.stringify(settings)], { env: environment() });
  let output = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    output = (output + text).slice(-200_000);
  });
  child.on("error", (error) => {
    output += error.message;
  });
  const closed = new Promise((resolve) => child.once("close", resolve));
  const died = closed.then((code) => Promise.reject(new Error(`${name} ended with code ${code}:\n${output}`)));
  const announced = new Promise<string>((resolve) => createInterface(child.stdout).once("line", resolve));
  const url = `http://127.0.0.1:${JSON.parse(await Promise.race([announced, died])).port}`;
  return {
    url,
    pid: child.pid as number,
    output: () => output,
    async ready() {
      // A broken connection says less than the program's last words do.
      const answered = fetch(url).then((response) => response.arrayBuffer());
      await answered.catch(() => died);
    },
    async control(action: string, body: object = {}) {
      await json(`${url}/rig/${action}`, "POST", body).catch((cause) => {
        throw new Error(`${name} failed to ${action}:\n${output.slice(-2000)}`, { cause });
      });
    },
    async close() {
      child.stdin.destroy();
      await closed;
    },
  };
}
