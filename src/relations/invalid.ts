import { blocked, FindingError } from "../base/finding.ts";

/** `fault` names the key, never its value. */
export function invalidData(endpoint: string, owner: string, fault: string): FindingError {
  return new FindingError(
    blocked(
      "InvalidRelationData",
      `${endpoint}: ${owner} sent bad data: ${fault}; check that charm, or relate it again`,
    ),
  );
}
