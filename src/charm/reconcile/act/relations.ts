import type { Finding } from "../../../base/finding.ts";
import type { Model } from "../../../framework/index.ts";
import type { KubeObject } from "../../../kube/types.ts";
import { introduce } from "../../../relations/certificates.ts";
import { requestToken } from "../../../relations/kube-control.ts";
import { announce } from "../../../relations/loadbalancer.ts";
import { configuredLogin } from "../../login/login.ts";
import { metricsPortOf, serveCos } from "../../monitoring/cos.ts";
import { frozenClients, serveClients } from "../../provides/clients.ts";
import { publishBalancerAddresses } from "../../provides/load-balancers/serve.ts";
import type { Controls } from "../../spec/read.ts";
import type { Step } from "../../state/state.ts";
import type { Decisions } from "../decide/decide.ts";
import type { Facts, Role } from "../decide/facts.ts";
/** Sends what the other side needs before it sends anything, and what matters most when all else is wrong. */
export function greetRelations(model: Model, { isLeader }: Role, controls: Controls): void {
  const { unit } = model.environment;
  for (const relation of model.relations("kube-control")) requestToken(relation, unit);
  for (const relation of model.relations("certificates")) introduce(relation, unit);
  if (isLeader) for (const relation of model.relations("lb-consumers")) announce(relation);
  const port = metricsPortOf(model, controls);
  if (port !== undefined) serveCos(model, port);
}

/** Answers the relations that every unit serves. `objects` are ours in the cluster, which name the frozen clients. */
export function serveRelations(
  model: Model,
  { inputs, state, logins }: Facts,
  { verifiedSpec: spec, isLoginAssumed, writes }: Decisions,
  objects: readonly KubeObject[],
): Step & { readonly unserved: readonly Finding[] } {
  const frozen = frozenClients(model, objects, state);
  const stored = { frozenClients: frozen.length > 0 ? frozen : undefined };
  const change = { outcomes: stored, notes: stored };
  if (spec && writes.relations) publishBalancerAddresses(model, spec, state);
  if (!spec || isLoginAssumed) return { change, unserved: [] };
  const account = inputs.controls.verifiesCredentials ? configuredLogin(logins)?.outcome?.account : undefined;
  return { change, unserved: serveClients(model, { spec, account, frozen }, writes.relations) };
}
