import type { Finding } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { expiryOfCertificate } from "../../../base/pem.ts";
import { DAY_MS } from "../../../base/time.ts";
import { meetsAll } from "../../../health/placement.ts";
import { certificateFaults, outageOf, unseenNotices } from "../../cloud-check/services.ts";
import { configuredLogin } from "../../login/login.ts";
import { setupOf } from "../../render/revision.ts";
import { OUTAGE_ROUND_MS, ROUND_MS } from "../gather/round.ts";
import type { Part } from "./part.ts";
import type { Outcome } from "./report.ts";

const CERTIFICATE_WARNING_MS = 30 * DAY_MS;

/** When the certificates that the charm relies on expire, by the option that gives each. */
export function certificateExpiries({ facts, access }: Pick<Outcome, "facts" | "access">): Record<string, number> {
  const all = {
    "endpoint-tls-ca": configuredLogin(facts.logins)?.outcome?.account?.caExpiresAt,
    kubeconfig: expiryOfCertificate(access?.certificate),
  };
  return Object.fromEntries(Object.entries(all).flatMap(([name, at]) => (at ? [[name, at]] : [])));
}

/** The services' certificates, the last round's remarks, and how the nodes fit the options. An outage is reported apart. */
export function cloudPart({ facts, decisions, acted }: Outcome, expiries: Readonly<Record<string, number>>): Part {
  const { state, role, cluster, inputs, now } = facts;
  const { services, remarks = [] } = state.outcomes;
  const nodes = acted.observation?.snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes)) ?? [];
  const fit = [...(cluster?.wanted?.value?.revisions ?? [])].flatMap(([component, revision]) =>
    (component.fitWith?.(nodes, setupOf(revision)) ?? []).map((it) => ({ ...it, component: component.name })),
  );
  // Keystone's certificate fails the login too, which says so already.
  const certificates = decisions.objection?.reason === "CloudCertificate" ? [] : certificateFaults(services);
  const isTroubled = outageOf(services) !== undefined || certificates.length > 0;
  const expiring = Object.entries(expiries).flatMap(([option, at]): Notice[] => {
    const message = `the certificate in ${option} expires on ${new Date(at).toISOString().slice(0, 10)}`;
    return at - now < CERTIFICATE_WARNING_MS
      ? [{ reason: "CertificateExpiring", message, cure: `set a newer ${option}` }]
      : [];
  });
  return {
    findings: [...certificates, ...fit.filter((it): it is Finding & { component: string } => "severity" in it)],
    notices: [
      ...unseenNotices(services),
      ...remarks,
      ...expiring,
      ...fit.filter((it): it is Notice & { component: string } => !("severity" in it)),
    ],
    runAgainAt: [
      role.isLeader && services && (isTroubled ? now + OUTAGE_ROUND_MS : (state.notes.roundAt ?? now) + ROUND_MS),
    ],
  };
}
