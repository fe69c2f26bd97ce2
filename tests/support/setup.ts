import { afterAll, afterEach } from "vitest";
import { throwOnCrash } from "./juju/crashes.ts";

afterEach(throwOnCrash);
afterAll(throwOnCrash);
