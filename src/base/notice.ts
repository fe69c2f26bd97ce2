import { compareText, type Evidence } from "./finding.ts";
import { NOTICE_REASONS, type NoticeReason } from "./reasons.ts";

/** Something that an operator should know, and that never stands in the way of `active`. */
export interface Notice extends Evidence {
  readonly reason: NoticeReason;
  /** One short line. It follows `Ready` in the status. */
  readonly message: string;
}

export function inOrder(notices: readonly Notice[]): Notice[] {
  const rank = ({ reason }: Notice): number => NOTICE_REASONS.indexOf(reason);
  return notices.toSorted((a, b) => rank(a) - rank(b) || compareText(a.message, b.message));
}
