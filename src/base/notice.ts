import { compareText, type Evidence } from "./finding.ts";
import { NOTICE_REASONS, type NoticeReason } from "./reasons.ts";

/** Something that an operator should know, and that never stands in the way of `active`. */
export interface Notice extends Evidence {
  readonly reason: NoticeReason;
  /** One short line. It follows `Ready` in the status. */
  readonly message: string;
  /** Set where the notice is about users' objects that fail. */
  readonly failing?: Failing;
}

export interface Failing {
  /** Whose fault it is. */
  readonly fault: "charm" | "cloud" | "user";
  /** One of a fixed set of words for the cause. */
  readonly code: string;
  /** As `kind/name` or `kind/namespace/name`. */
  readonly objects: readonly string[];
}

export function inOrder(notices: readonly Notice[]): Notice[] {
  const rank = ({ reason }: Notice): number => NOTICE_REASONS.indexOf(reason);
  const size = ({ failing }: Notice): number => failing?.objects.length ?? 0;
  return notices.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a) || compareText(a.message, b.message));
}
