import { beforeAll, TestRunner } from "vitest";

/** The tests of this suite are the steps of one story. A step that `-t` selects runs after the steps that lead to it. */
export function tellsOneStory() {
  const collector = TestRunner.getCurrentSuite();
  beforeAll(() => {
    const { tasks } = collector.suite ?? collector.file;
    const last = tasks.findLastIndex(({ mode }) => mode !== "skip");
    for (const step of tasks.slice(0, last)) step.mode = "run";
  });
}
