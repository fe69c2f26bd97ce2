import { vi } from "vitest";

// Unit test files share their workers, but no module state, such as the set of masked secrets.
vi.resetModules();
