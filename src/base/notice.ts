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
  readonly fault: "charm" | "cloud" | "user" | "unknown";
  /** One of a fixed set of words for the cause. */
  readonly code: string;
  /** As `kind/name` or `kind/namespace/name`. */
  readonly objects: readonly string[];
  /** How many there are, if `objects` has only the first. */
  readonly count?: number;
}

export function inOrder(notices: readonly Notice[]): Notice[] {
  const rank = ({ reason }: Notice): number => NOTICE_REASONS.indexOf(reason);
  const size = ({ failing }: Notice): number => failing?.objects.length ?? 0;
  return notices.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a) || compareText(a.message, b.message));
}

const MOST_STORED = 50;

/** A notice about these objects that is small enough to store. There is none without objects. */
export function failingNotice(
  reason: NoticeReason,
  objects: readonly string[],
  fault: Failing["fault"],
  message: string,
  cure: string,
): Notice[] {
  const failing = {
    fault,
    code: reason.replace(/(?<=.)[A-Z]/g, "-$&").toLowerCase(),
    objects: objects.toSorted().slice(0, MOST_STORED),
    count: objects.length,
  };
  return objects.length > 0 ? [{ reason, message, cure, failing }] : [];
}
