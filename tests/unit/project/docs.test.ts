import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { NOTICE_REASONS, REASONS } from "../../../src/base/reasons.ts";
import { MEANINGS, NOTICE_MEANINGS } from "../../../src/charm/actions/meanings.ts";
import { ROOT } from "../../support/paths.ts";
import { actions, options, read } from "./declared.ts";

// `make docs` rewrites the two reference pages from these.
const generatedFrom = (file: string) => `Generated from [${file}](../../${file}) by \`make docs\`.`;
const row = ([name, { type, default: value, description }]) =>
  `| \`${name}\` | ${type} | ${value === undefined ? "unset" : `\`${JSON.stringify(value)}\``} | ${description} |`;
const table = (what: string, entries) =>
  [`| ${what} | Type | Default | Meaning |`, "| --- | --- | --- | --- |", ...entries.map(row)].join("\n");

test("docs/reference/options.md is config.yaml", async () => {
  const [, ...parts] = read("config.yaml").split(/^ {2}# (.+)$/m);
  const sections = parts.map((part, index) => {
    if (index % 2 === 0) return `## ${part}`;
    const names = [...part.matchAll(/^ {2}([\w-]+):$/gm)].map(([, name]) => name);
    return table(
      "Option",
      names.map((name) => [name, options[name]]),
    );
  });
  const page = ["# Options", generatedFrom("config.yaml"), ...sections].join("\n\n");
  await expect(`${page}\n`).toMatchFileSnapshot(join(ROOT, "docs/reference/options.md"));
});

test("docs/reference/actions.md is actions.yaml", async () => {
  const sections = Object.entries(actions).flatMap(([name, { description, params }]) => [
    `## ${name}`,
    description,
    ...(params ? [table("Parameter", Object.entries(params))] : []),
  ]);
  const results = "[Results](results.md) says what they return.";
  const page = ["# Actions", `${generatedFrom("actions.yaml")} ${results}`, ...sections].join("\n\n");
  await expect(`${page}\n`).toMatchFileSnapshot(join(ROOT, "docs/reference/actions.md"));
});

test("docs/reference/reasons.md is the source's meanings, in order of rank", async () => {
  const page = [
    "# Reason codes",
    `${generatedFrom("src/charm/actions/meanings.ts")} \`diagnose\` gives each finding's code. A \`blocked\` finding comes before a \`waiting\` one, and otherwise the higher one on this page comes first.`,
    "A code marked *either* is `blocked` at once if its cause cannot pass. Otherwise it is `waiting`, mostly for two minutes, and then `blocked`.",
    REASONS.map((code) => `- \`${code}\` (*${MEANINGS[code][0]}*): ${MEANINGS[code].slice(1).join(" ")}`).join("\n"),
    "## Notices",
    "A notice follows `Ready` in the status, and never keeps the charm from `active`.",
    NOTICE_REASONS.map((code) => `- \`${code}\`: ${NOTICE_MEANINGS[code].join(" ")}`).join("\n"),
  ];
  await expect(`${page.join("\n\n")}\n`).toMatchFileSnapshot(join(ROOT, "docs/reference/reasons.md"));
});

const PAGES = globSync(["*.md", "docs/**/*.md", "terraform/*.md"], { cwd: ROOT });

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function leadsSomewhere(from: string, link: string) {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(from), file) : from;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("every link leads to a file and a heading", () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)]+)/g)].map(([, link]) => [page, link]),
  );
  expect(links.filter(([page, link]) => !leadsSomewhere(page, link))).toEqual([]);
});

test("the README lists every page of the manual", () => {
  expect(PAGES.filter((page) => page.startsWith("docs/") && !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("every option that a page sets exists", () => {
  const unknown = PAGES.flatMap((page) =>
    [...read(page).matchAll(/juju config openstack-integrator ([^`\n#]*)/g)]
      .flatMap(([, words]) => [...words.replace(/'[^']*('|$)|"[^"]*("|$)/g, "").matchAll(/(?:^| )([a-z][a-z-]*)=/g)])
      .filter(([, name]) => !(name in options))
      .map(([, name]) => `${page}: ${name}`),
  );
  expect(unknown).toEqual([]);
});
