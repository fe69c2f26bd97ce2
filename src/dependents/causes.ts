import type { Failing } from "../base/notice.ts";
import { sanitize } from "../base/redact.ts";
import { cutStart } from "../base/text.ts";

/** `class`: ours in one of our classes, else the user's. `annotation`: ours unless the Service's annotations chose it. */
type Whose = Failing["fault"] | "class" | "annotation";

/** Why a claim, a pod's volume, a snapshot or a Service fails. */
export interface Cause {
  readonly code: string;
  readonly whose: Whose;
  readonly text: string;
  readonly cure?: string;
}

/** `$1` in the text stands for the pattern's first group that matched. */
export type CauseRule = readonly [pattern: RegExp, code: string, whose: Whose, text: string, cure?: string];

/** The code of a load balancer that Octavia is still building. */
export const PENDING = "pending";
/** The code of a Service that works, but without the floating IP that it should have. */
export const PRIVATE_ONLY = "floating-network";
/** The codes of causes that may end with nobody doing anything. */
export const PASSING = [PENDING, "outage", "node-plugin", "attacher", "multi-attach", "unbound", "other"];

export const MORE_QUOTA = "raise the project's quota";
const LONGEST_READ = 1500;

/** These hold whatever else the message says. */
const FIRST: readonly CauseRule[] = [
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
  [/error getting handle for DataSource/, "data-source", "user", "the data source cannot be used"],
  [/claim Selector is not supported/, "request", "user", "a claim with a selector cannot be provisioned"],
  [/still attached to (?:a )?node/, "volume-busy", "cloud", "the volume is still attached"],
  [/Multi-Attach error/, "multi-attach", "user", "the volume is in use on another node"],
  [/timed out waiting for external-attacher/, "attacher", "charm", "the attacher has not answered"],
  [
    /wrong fs type|bad option|unknown filesystem type/,
    "mount-option",
    "class",
    "the file system or a mount option is wrong",
  ],
  [
    /cannot find default snapshot class|default snapshot classes were found|failed to retrieve snapshot class/i,
    "snapshot-class",
    "user",
    "no one snapshot class fits",
  ],
  [/is not yet bound to a PV/, "unbound", "user", "the claim is not bound"],
  [
    /but got 403 instead|Request forbidden/,
    "forbidden",
    "charm",
    "OpenStack forbids it (403)",
    "give the user a role for it",
  ],
  [/but got (5\d\d|429) instead/, "outage", "cloud", "OpenStack answers $1"],
  [
    /dial tcp (\S{1,80}): (?:connect: )?(?:connection refused|no route to host|network is unreachable|i\/o timeout)|"https?:\/\/([^/"]{1,80})[^"]{0,300}": (?:EOF|.{0,99}connection reset|context deadline)/,
    "outage",
    "cloud",
    "$1 does not answer",
  ],
];

/** The first rule that matches wins. `own` are the serving component's. Go puts the cause last, so a long message is read from its end. */
export function causeOf(message: string, own: readonly CauseRule[]): Cause {
  const text = message.slice(-LONGEST_READ);
  for (const [pattern, code, whose, template, cure] of [...FIRST, ...own, ...GENERAL]) {
    const match = pattern.exec(text);
    if (match)
      return {
        code,
        whose,
        cure,
        text: template.replace("$1", () => sanitize(match.slice(1).find(Boolean) ?? "", 64)) || quote(text),
      };
  }
  return { code: "other", whose: /but got \d+ instead/.test(text) ? "cloud" : "user", text: quote(text) };
}

function quote(text: string): string {
  const fromOpenStack = [...text.matchAll(/"(?:message|faultstring)": ?"([^"]+)"/g)].at(-1)?.[1];
  return `"${cutStart(sanitize(fromOpenStack ?? text, LONGEST_READ), 100)}"`;
}
