import type { Results } from "../../framework/action.ts";
import type { Context } from "../context.ts";
import { failure, passAndShow } from "./common.ts";

/** On a follower it passes on what the leader has proven. */
export async function refreshCredentials(context: Context): Promise<Results> {
  const { proven, findings } = await passAndShow(context, { write: !context.model.isLeaving, login: "always" });
  if (!proven) throw failure(findings[0]);
  return {};
}
