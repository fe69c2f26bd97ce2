#!/usr/bin/env node
import "./check-node.js";

// The compiled copy, since Node does not run TypeScript from node_modules.
await import("../../dist/pack/cli.js");
