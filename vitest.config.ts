import { globSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** With no earlier run to go by, vitest starts the largest files first. These are small and slow, and would end last. */
const SLOW = /\/(scenes|packaging-library|change-walk|converge-sweep)\.test\.ts$/;

/** A worker serves the next file only if that is of the same project, so each project's files stay together. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ project, moduleId }: TestSpecification) =>
      2 * ["integration-isolated", "integration", "unit"].indexOf(project.name) - Number(SLOW.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

/**
 * A folder's files share their workers, and with them imports and control planes. Those that replace a module or touch the
 * process's set of masked secrets get a process each.
 */
function projectsOf(name: string, settings: object) {
  const all = `tests/${name}/**/*.test.ts`;
  const needsProcess = (file: string) => /vi\.mock\(|Harness/.test(readFileSync(file, "utf8"));
  const isolated = globSync(all).filter(needsProcess);
  return [
    { test: { name, include: [all], exclude: isolated, isolate: false, ...settings } },
    { test: { name: `${name}-isolated`, include: isolated, ...settings } },
  ];
}

const withServers = { testTimeout: 300_000, hookTimeout: 300_000, setupFiles: ["tests/support/setup.ts"] };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["tests/unit/**/*.test.ts"],
          testTimeout: 30_000,
          isolate: false,
          setupFiles: ["tests/support/fresh-modules.ts"],
        },
      },
      ...projectsOf("integration", {
        globalSetup: ["tests/support/shared-cloud.ts"],
        env: { HOOKS: process.env.HOOKS ?? "threads" },
        ...withServers,
      }),
      // It runs only inside the namespaces that tests/e2e/run.sh makes.
      { test: { name: "e2e", include: ["tests/e2e/**/*.test.ts"], fileParallelism: false, ...withServers } },
    ],
    // Integration files mostly wait on their own servers, so more run at once than a small machine has cores.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
  },
});
