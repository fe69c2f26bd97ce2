import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { type CharmFiles, textFile } from "./files.ts";
import type { Project } from "./project.ts";

// A file of its own, because the compile cache covers only what is loaded after it is turned on.
const LAUNCHER = `require("node:module").enableCompileCache(require("node:path").join(__dirname, "..", "compile-cache"));
require("./main.cjs");
`;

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
  const files: CharmFiles = { "charm.cjs": textFile(LAUNCHER, true) };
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
      hooks.onLoad({ filter: /./, namespace: "omitted" }, () => ({ contents: "module.exports = {};" }));
    },
  };
}
