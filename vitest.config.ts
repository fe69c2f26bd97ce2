import { defineConfig } from "vitest/config";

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
    maxWorkers: 3,
  },
});
