import type { Failing } from "../base/notice.ts";
import type { NoticeReason } from "../base/reasons.ts";
import { sanitize } from "../base/redact.ts";
import { cut, cutStart } from "../base/text.ts";

/** `class`: ours in one of our classes, else the user's. `annotation`: ours unless the Service's annotations chose it. */
type Whose = Failing["fault"] | "class" | "annotation";

/** Why a claim, a pod's volume, a snapshot or a Service fails. */
export interface Cause {
  readonly code: string;
  readonly whose: Whose;
  readonly text: string;
  readonly cure?: string;
  /** What OpenStack itself said, if it did. */
  readonly words?: string;
}

/** What was being done when it failed. */
export type Operation = Extract<NoticeReason, `${string}Failing`>;

/** `$1` in the text stands for the pattern's first group that matched, and `$0` for OpenStack's own words. */
export type CauseRule = readonly [
  pattern: RegExp,
  code: string,
  whose: Whose,
  text: string,
  cure?: string,
  only?: readonly Operation[],
];

/** The same rules, for these operations alone. The same words can mean something else in another. */
export function during(only: readonly Operation[], ...rules: CauseRule[]): CauseRule[] {
  return rules.map(([pattern, code, whose, text, cure]) => [pattern, code, whose, text, cure, only]);
}

/** The code of a load balancer that Octavia is still building. */
export const PENDING = "pending";
/** The code of a Service that works, but without the floating IP that it should have. */
export const PRIVATE_ONLY = "floating-network";
/** The code of a volume that another node still holds. */
export const MULTI_ATTACH = "multi-attach";
/** The codes of causes that may end with nobody doing anything. */
export const PASSING = [PENDING, "outage", "node-plugin", "attacher", MULTI_ATTACH, "unbound", "other"];

export const MORE_QUOTA = "raise the project's quota";
const LONGEST_READ = 1500;

/** These hold whatever else the message says. */
const FIRST: readonly CauseRule[] = [
  [
    /failed calling webhook "([^"]{1,64})"|admission webhook "([^"]{1,64})" denied/,
    "webhook",
    "unknown",
    "webhook $1 is in the way",
  ],
  [
    /but got 401 instead|Authentication failed|Unable to re-authenticate/,
    "login",
    "charm",
    "Keystone refuses the login",
  ],
  [/x509: /, "certificate", "charm", "the cloud's certificate is not accepted", "check endpoint-tls-ca"],
];

/** What Kubernetes, the CSI sidecars and gophercloud say, whatever the component. */
const GENERAL: readonly CauseRule[] = [
  [
    /no topology key found on CSINode|no available topology found|does not contain driver|not found in the list of registered CSI drivers/,
    "node-plugin",
    "charm",
    "the driver is not registered on the node",
    "check node-selector and kubelet-dir",
  ],
  ...during(
    ["ClaimFailing"],
    [/error getting handle for DataSource/, "data-source", "user", "the data source cannot be used"],
    [/claim Selector is not supported/, "request", "user", "a claim with a selector cannot be provisioned"],
  ),
  ...during(
    ["DeletionFailing"],
    [/still attached to (?:a )?node/, "volume-busy", "cloud", "the volume is still attached"],
  ),
  ...during(
    ["AttachmentFailing"],
    [/Multi-Attach error/, MULTI_ATTACH, "user", "the volume is in use on another node"],
    [/timed out waiting for external-attacher/, "attacher", "charm", "the attacher has not answered"],
  ),
  ...during(
    ["MountFailing"],
    [
      /wrong fs type|bad option|unknown filesystem type/,
      "mount-option",
      "class",
      "the file system or a mount option is wrong",
    ],
  ),
  ...during(
    ["SnapshotFailing"],
    [
      /cannot find default snapshot class|default snapshot classes were found|failed to retrieve snapshot class/i,
      "snapshot-class",
      "user",
      "no one snapshot class fits",
    ],
    [/is not yet bound to a PV/, "unbound", "user", "the claim is not bound"],
  ),
  // OpenStack answers 403 to much that no role cures, such as a limit.
  [
    /(?:but got 403 instead|Request forbidden).*(?:[Pp]olicy|not authorized)/s,
    "forbidden",
    "charm",
    "OpenStack forbids it (403)",
    "give the user a role for it",
  ],
  [/but got 403 instead|Request forbidden/, "refused", "unknown", "OpenStack refuses it: $0"],
  [/but got (5\d\d|429) instead/, "outage", "cloud", "OpenStack answers $1"],
  [
    /lookup ([^\s:]{1,80})(?: on \S+)?: (?:no such host|server misbehaving|.{0,99}i\/o timeout)/,
    "dns",
    "cloud",
    "DNS does not know $1",
    "check the cluster's and the nodes' DNS",
  ],
  [
    /dial tcp (\S{1,80}): (?:connect: )?(?:connection refused|no route to host|network is unreachable|i\/o timeout)|"https?:\/\/([^/"]{1,80})[^"]{0,300}": (?:EOF|.{0,99}connection reset|context deadline)/,
    "outage",
    "cloud",
    "$1 does not answer",
  ],
];

/** The first rule that matches wins. `own` are the serving component's. Go puts the cause last, so a long message is read from its end. */
export function causeOf(message: string, own: readonly CauseRule[], operation?: Operation): Cause {
  const text = message.slice(-LONGEST_READ);
  const said = [...text.matchAll(/"(?:message|faultstring)": ?"((?:[^"\\]|\\.)+)"/g)].at(-1)?.[1];
  const words = said && sanitize(said, 300);
  const quote = `"${words ? cut(words, 100) : cutStart(sanitize(text, LONGEST_READ), 100)}"`;
  for (const [pattern, code, whose, template, cure, only] of [...FIRST, ...own, ...GENERAL]) {
    const match = !operation || !only || only.includes(operation) ? pattern.exec(text) : undefined;
    const part = (sign: string): string => (sign === "$0" ? quote : sanitize(match?.slice(1).find(Boolean) ?? "", 64));
    if (match) return { code, whose, cure, words, text: template.replace(/\$[01]/, part) };
  }
  return { code: "other", whose: "unknown", words, text: quote };
}
