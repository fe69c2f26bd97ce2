import { certificatesIn } from "../base/pem.ts";
import type { Relation } from "../framework/index.ts";
import { invalidData } from "./invalid.ts";

/** We ask for no certificate: the CA is all that we need. */
export function introduce(relation: Relation, unit: string): void {
  relation.write("unit", { unit_name: unit.replace("/", "_") });
}

/** The provider's CA and chain as PEM, once a unit has sent them. */
export function readAuthority(relation: Relation): string | undefined {
  for (const remote of relation.remoteUnits.toSorted()) {
    const { ca, chain = "" } = relation.read(remote);
    if (!ca) continue;
    const pem = certificatesIn(`${ca}\n${chain}`);
    if (!pem) throw invalidData("certificates", remote, "ca is not a PEM certificate");
    return pem;
  }
  return undefined;
}
