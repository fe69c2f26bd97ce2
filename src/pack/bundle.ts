import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import type { CharmFiles } from "./files.ts";
import { launcherFiles } from "./launcher.ts";
import type { Project } from "./project.ts";

/** The charm's programs, and the source files that went into them. */
export async function bundle({
  root,
  entry,
  programs,
  omit,
}: Project): Promise<{ files: CharmFiles; inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: { ...programs, main: entry },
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
  const files = launcherFiles(root);
  for (const { path, contents } of outputFiles) files[path.slice(1)] = { content: contents };
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  return { files, inputs: inputs.map((input) => join(root, input)) };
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
