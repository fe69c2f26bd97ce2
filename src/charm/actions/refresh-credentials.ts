import type { Results } from "../../framework/action.ts";
import type { Context } from "../context.ts";
import { failure, passAndShow } from "./common.ts";

/** On a follower it passes on what the leader has proven. */
export async function refreshCredentials(context: Context): Promise<Results> {
  const { proven, findings, login } = await passAndShow(context, { write: !context.model.isLeaving, login: "always" });
  if (!proven) throw failure(findings[0]);
  // Credentials that were accepted before stand through an outage, but the operator asked for a new try.
  if (login?.failure) throw failure(login.failure);
  return {};
}
