import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { closeServer, listen, trackSockets } from "../net/ports.ts";
import { cached } from "./charm-file.ts";
import { TOOLS } from "./tools/index.ts";

export interface Call {
  tool: string;
  args: string[];
  contextId: string;
  cwd: string;
  stdin: () => Promise<string>;
}

export interface Output {
  code: number;
  stdout: string;
  stderr: string;
}

/** The system's programs without Node, which a Juju machine does not have. */
function systemPrograms() {
  return cached("programs", (folder) => {
    const linked = new Set(["node", "nodejs", "npm", "npx", "corepack", "juju-exec"]);
    for (const source of ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].filter(existsSync)) {
      for (const name of readdirSync(source)) {
        if (!linked.has(name)) symlinkSync(join(source, name), join(folder, name));
        linked.add(name);
      }
    }
  });
}

async function* fieldsOf(socket: Socket) {
  let rest = "";
  for await (const chunk of socket.setEncoding("utf8")) {
    const fields = (rest + chunk).split("\0");
    rest = String(fields.pop());
    yield* fields;
  }
}

/** Installs the hook tools and juju-exec under `root`, and answers their calls. */
export async function serveTools(root: string, answer: (call: Call) => Promise<Output>) {
  const key = randomUUID();
  const server = createServer({ noDelay: true }, async (socket) => {
    const fields = fieldsOf(socket);
    const take = async (count: number) => {
      const taken: string[] = [];
      while (taken.length < count) {
        const field = await fields.next().catch(() => undefined);
        if (!field || field.done) throw new Error("the caller has gone");
        taken.push(field.value);
      }
      return taken;
    };
    const stdin = async () => {
      socket.write("stdin\n");
      return (await take(1))[0];
    };
    try {
      const [count, given, tool, contextId, cwd] = await take(5);
      if (given !== key) throw new Error("not a client of this agent");
      const { code, stdout, stderr } = await answer({ tool, contextId, cwd, args: await take(Number(count)), stdin });
      socket.end(`${code} ${Buffer.byteLength(stdout)} ${Buffer.byteLength(stderr)}\n${stdout}${stderr}`);
    } catch (error) {
      const stderr = `ERROR ${(error as Error).message}\n`;
      socket.end(`1 0 ${Buffer.byteLength(stderr)}\n${stderr}`);
    }
  });
  const sockets = trackSockets(server);
  const port = await listen(server);

  const client = join(root, "jujuc");
  const script = readFileSync(join(import.meta.dirname, "client.sh"), "utf8");
  writeFileSync(client, script.replace("@PORT@", String(port)).replace("@KEY@", key), { mode: 0o755 });
  const folders = { tools: Object.keys(TOOLS), bin: ["juju-exec"], client: ["juju"] };
  for (const [folder, names] of Object.entries(folders)) {
    mkdirSync(join(root, folder));
    for (const name of names) symlinkSync(client, join(root, folder, name));
  }
  const path = [join(root, "tools"), join(root, "bin"), await systemPrograms()].join(":");
  return { port, path, stop: () => closeServer(server, sockets) };
}
