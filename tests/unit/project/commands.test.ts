// The manual's commands, as someone with Juju's snap and no checkout would type them.
import { globSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../../support/paths.ts";
import { read } from "./declared.ts";

const PAGES = globSync(["README.md", "docs/tutorial.md", "docs/{how-to,reference}/*.md", "terraform/*.md"], {
  cwd: ROOT,
});
const COMMANDS = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^```sh\n(.*?)\n```/gms)].flatMap(([, block]) =>
    block.split("\n").map((command) => `${page}: ${command}`),
  ),
);
const matching = (pattern: RegExp) => COMMANDS.filter((command) => pattern.test(command));

test("no command needs a script from a checkout", () => {
  expect(matching(/[ /]tools\//)).toEqual([]);
  expect(read("docs/how-to/scripting.md")).toContain(`\`\`\`bash\n${read("tools/wait-ready.sh")}\`\`\``);
});

test("every file that Juju is given lies in the current folder, and is not hidden", () => {
  expect(matching(/juju .*(#file=|=@)/)).not.toEqual([]);
  expect(matching(/juju .*(#file=|=@)["']?[/.~$]/)).toEqual([]);
});

test.each([
  [/juju run .* plan .*config=/, "--string-args"],
  [/juju run .* get-kubeconfig/, "server="],
  [/juju run .* (wait-ready|rollout|self-test)/, "--wait="],
  [/juju (add|update)-secret .*#file=/, "&& rm "],
])("every command like %s has %s", (pattern, needed) => {
  expect(matching(pattern)).not.toEqual([]);
  expect(matching(pattern).filter((command) => !command.includes(needed))).toEqual([]);
});

test("a test plays the commands under each heading, unless they say that they need a real controller", () => {
  const tests = globSync("tests/{integration,e2e,support}/**/*.ts", { cwd: ROOT }).map(read);
  const unplayed = PAGES.filter((page) => page.startsWith("docs/")).flatMap((page) =>
    read(page)
      .split(/^#+ (?=.*\n\n)/m)
      .flatMap((section) => {
        const [heading] = section.split("\n");
        const needsTest = /^```sh\n(?!# These need a real controller)/m.test(section);
        const isPlayed = tests.some((it) => it.includes(`"${heading}"`));
        return needsTest && !isPlayed ? `${page}: ${heading}` : [];
      }),
  );
  expect(unplayed).toEqual([]);
});
