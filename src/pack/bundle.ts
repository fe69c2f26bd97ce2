import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import type { CharmFiles } from "./files.ts";
import { launcherFiles } from "./launcher.ts";
import type { Project } from "./project.ts";

const CLIENT = "@kubernetes/client-node";
/** This package's one use of the client is for TLS settings, which need none of these. They would double a hook's cost. */
const UNUSED_BY_US = {
  [CLIENT]: ["js-yaml", "undici", "openid-client", "jsonpath-plus", "socks", "socks-proxy-agent", "./gen/index.js"],
};
const OUR_USE_OF_CLIENT = /\/kube\/request-options\.[jt]s$/;
const WORKLOADS = /(?<=\/workloads\/)workloads(?=\.[jt]s$)/;

interface Bundled {
  readonly files: CharmFiles;
  /** The source files that went into them. */
  readonly inputs: string[];
}

/** The charm's programs. A charm that uses `Workloads` also gets its watcher. */
export async function bundle({ root, entry, programs, omit }: Project): Promise<Bundled> {
  const own = await bundlePrograms(root, { ...programs, main: entry }, omit);
  const watcher = own.inputs
    .filter((input) => WORKLOADS.test(input))
    .map((input) => input.replace(WORKLOADS, "watcher-main"))
    .find((file) => existsSync(file));
  const added = watcher && !programs.watcher ? await bundlePrograms(root, { watcher }, omit) : undefined;
  return {
    files: { ...launcherFiles(root), ...own.files, ...added?.files },
    inputs: [...own.inputs, ...(added?.inputs ?? [])],
  };
}

/** The client stays whole if any code but ours imports it, since that code may need all of it. */
async function bundlePrograms(root: string, programs: Project["programs"], omit: Project["omit"]): Promise<Bundled> {
  const lean = await runBundler(root, programs, { ...UNUSED_BY_US, ...omit });
  return lean.hasOtherClientUser ? runBundler(root, programs, omit) : lean;
}

async function runBundler(
  root: string,
  entryPoints: Project["programs"],
  omit: Project["omit"],
): Promise<Bundled & { readonly hasOtherClientUser: boolean }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir: "/",
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node24",
    format: "cjs",
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "none",
    metafile: true,
    write: false,
    plugins: [omitting(omit)],
  });
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  return {
    files: Object.fromEntries(outputFiles.map(({ path, contents }) => [path.slice(1), { content: contents }])),
    inputs: inputs.map((input) => join(root, input)),
    hasOtherClientUser: Object.entries(metafile.inputs).some(
      ([file, { imports }]) =>
        !OUR_USE_OF_CLIENT.test(resolve(root, file)) && imports.some(({ original }) => original?.startsWith(CLIENT)),
    ),
  };
}

function omitting(omit: Project["omit"]): Plugin {
  const isOmitted = (importer: string, path: string): boolean =>
    Object.entries(omit).some(([name, paths]) => importer.includes(`/node_modules/${name}/`) && paths.includes(path));
  return {
    name: "omit",
    setup(hooks): void {
      hooks.onResolve({ filter: /./ }, ({ importer, path }) =>
        isOmitted(importer, path) ? { path, namespace: "omitted" } : undefined,
      );
      hooks.onLoad({ filter: /./, namespace: "omitted" }, ({ path }) => ({ contents: omittedModule(path) }));
    },
  };
}

/** The trap is the prototype, because the bundler copies a module's own properties and keeps its prototype. */
function omittedModule(path: string): string {
  const message = JSON.stringify(`${path} was left out of this charm by charm.omit in package.json, but is used: `);
  return `module.exports = Object.create(new Proxy({}, {
    get(_, name) {
      if (name === "__esModule") return undefined;
      throw Object.assign(new Error(${message} + String(name)), { name: "OmittedModuleError" });
    },
  }));`;
}
