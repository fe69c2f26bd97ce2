// A hook in a thread must be no better off than a hook in a process.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { Juju, waitFor } from "../support/index.ts";
import { listen } from "../support/net/ports.ts";
import { folderWith } from "../support/packaging/folders.ts";

const BUNDLE = `const { spawnSync } = require("node:child_process");
const tool = (name, args, input) => spawnSync(name, args, { input, encoding: "utf8" });
let count = 0;
eval(tool("action-get", ["code"]).stdout);`;

describe.for([true, false])("with usesThreads: %s", (usesThreads) => {
  async function deploy() {
    const juju = await Juju.start({ usesThreads });
    onTestFinished(() => juju.stop());
    const charm = folderWith({
      dispatch: `#!/bin/sh\nexec "${process.execPath}" main.cjs\n`,
      "main.cjs": BUNDLE,
      "metadata.yaml": "name: tiny",
      "actions.yaml": "js: {params: {code: {type: string}}}",
    });
    const app = await juju.deploy({ charm, settle: false });
    app.charm.isPacked = true;
    return { juju, app, run: (code: string) => app.run("js", { code }) };
  }

  test("each hook has new module state and its own environment", async () => {
    const { run } = await deploy();
    const code = `const { isMainThread } = require("node:worker_threads");
      process.stdout.write([++count, process.env.JUJU_ACTION_UUID, process.env.HOME, isMainThread].join());
      process.exit(0);`;
    const printed = [(await run(code)).stdout, (await run(code)).stdout];
    expect(printed).toEqual([`1,0,,${!usesThreads}`, `1,1,,${!usesThreads}`]);
  });

  test("a hook that fails commits nothing", async () => {
    const { app, run } = await deploy();
    const write = 'tool("state-set", ["--file", "-"], "a: b");';
    expect(await run(`${write} process.exit(3); process.exit(0)`)).toMatchObject({ code: 3 });
    expect(await run(`${write} throw new Error("a bug")`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("a bug"),
    });
    expect(app.leader.state).toEqual({});
    await run(write);
    expect(app.leader.state).toEqual({ a: "b" });
  });

  test.for(["setImmediate", "setTimeout"])("what a hook has left to %s never runs", async (later) => {
    const { run } = await deploy();
    const first = await run(`${later}(() => process.stdout.write("late")); process.exit(0)`);
    const second = await run("setTimeout(() => process.exit(0), 5)");
    expect([first, second]).toMatchObject(Array(2).fill({ code: 0, stdout: "" }));
  });

  test("tools refuse a wrong flag, and an argument that Linux would", async () => {
    const { run } = await deploy();
    const code = `const results = [tool("status-set", ["--app"]).status, tool("juju-log", ["x".repeat(200_000)]).error.code];
      process.stdout.write(results.join());`;
    expect((await run(code)).stdout).toBe("2,E2BIG");
  });

  test.for([
    ["a socket that is in use", "process.exit(0)"],
    ["an idle socket", "socket.unref(); setImmediate(() => process.exit(0))"],
    ["a hook that never ends, when the model stops", "for (;;);"],
  ])("%s is closed", async ([, ending]) => {
    const { juju, run } = await deploy();
    const server = createServer();
    onTestFinished(() => void server.close());
    const port = await listen(server);
    const running = run(`const socket = require("node:net").connect(${port}, "127.0.0.1", () => { ${ending} });`);
    const [socket] = (await once(server, "connection")) as [Socket];
    socket.resume();
    const neverEnds = ending.startsWith("for");
    if (neverEnds) await juju.stop();
    expect((await running).killed).toBe(neverEnds);
    await waitFor(() => socket.closed);
  });
});
