import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** With no earlier run to go by, vitest starts the largest files first. These are small and slow, and would end last. */
const SLOW = /\/(scenes|packaging-library|change-walk|converge-sweep)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) => Number(SLOW.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

const withServers = { testTimeout: 300_000, hookTimeout: 300_000, setupFiles: ["tests/support/setup.ts"] };

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["tests/unit/**/*.test.ts"], testTimeout: 30_000 } },
      {
        test: {
          name: "integration",
          include: ["tests/integration/**/*.test.ts"],
          globalSetup: ["tests/support/shared-cloud.ts"],
          ...withServers,
        },
      },
      // It runs only inside the namespaces that tests/e2e/run.sh makes.
      { test: { name: "e2e", include: ["tests/e2e/**/*.test.ts"], fileParallelism: false, ...withServers } },
    ],
    // Integration files mostly wait on their own servers, so more run at once than a small machine has cores.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
  },
});
