import { globSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../paths.ts";
import { cleanCopy, shell } from "./commands.ts";

/** The two ways to install the package. Each gives what follows `npm install`. */
export const SOURCES = {
  "an npm pack tarball": async () => {
    const copy = await cleanCopy();
    await shell(`ln -s ${ROOT}/node_modules .; npm pack`, copy);
    return globSync(join(copy, "*.tgz"))[0];
  },
  "a git URL": async () => {
    const copy = await cleanCopy();
    const commit = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm all";
    await shell(`git init -q; git add .; ${commit}`, copy);
    return `git+file://${copy}`;
  },
};

/** Makes an empty folder the project of a new charm named `shop`, by the commands of the tutorial. */
export async function newProject(folder: string, source: keyof typeof SOURCES) {
  const PACKAGE = await SOURCES[source]();
  await shell('npm init -y; npm install "$PACKAGE"; npx --no-install charm-pack init shop', folder, { PACKAGE });
}

/** Packs that project, and returns the path of its charm. */
export async function packProject(folder: string) {
  return join(folder, await shell("npm run --silent build", folder));
}
