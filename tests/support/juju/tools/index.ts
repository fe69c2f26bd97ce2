import type { Context } from "../context.ts";
import type { Call } from "../socket.ts";
import { ACTION_TOOLS } from "./actions.ts";
import { failure, invoke, type Tool } from "./command.ts";
import { NETWORK_TOOLS } from "./network.ts";
import { RELATION_TOOLS } from "./relations.ts";
import { SECRET_TOOLS } from "./secrets.ts";
import { UNIT_TOOLS } from "./unit.ts";

export const TOOLS: Record<string, Tool> = {
  ...UNIT_TOOLS,
  ...NETWORK_TOOLS,
  ...RELATION_TOOLS,
  ...SECRET_TOOLS,
  ...ACTION_TOOLS,
};

export async function callTool(context: Context | undefined, call: Call) {
  if (!call.contextId) return failure(new Error("JUJU_CONTEXT_ID not set"));
  if (!context) return failure(new Error(`bad request: unknown context id "${call.contextId}"`));
  return invoke(TOOLS[call.tool], context, call).catch(failure);
}
