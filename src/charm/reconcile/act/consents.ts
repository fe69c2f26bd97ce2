import type { Outcomes } from "../../state/generated/schemas.ts";
import type { State, StateChange } from "../../state/state.ts";
import type { Decisions } from "../decide/decide.ts";
import type { Facts } from "../decide/facts.ts";
import type { Harm } from "../decide/harms.ts";

// What is stored of the operator's consent.

/** The state once the operator has confirmed these harms. */
export function withConsent({ outcomes }: State, harms: readonly Harm[]): StateChange {
  const { consents = [], losses = [], options } = outcomes;
  const lost = harms.flatMap(({ input: option, aftermath }) =>
    aftermath ? { option, value: options?.[option], message: `${option} ${aftermath}` } : [],
  );
  return {
    outcomes: { consents: [...consents, ...harms.map(({ key }) => key)], losses: orUnset([...losses, ...lost]) },
  };
}

/** A consent ends with the change that it was for, or it would cover the same change at a later time. */
export function withoutSpentConsents(
  { state, role, task, inputs, cluster }: Facts,
  { harms, verifiedSpec }: Decisions,
): StateChange {
  const isAllKnown = verifiedSpec && (cluster?.wanted?.value || !inputs.hasCluster);
  if (!role.isLeader || task.intent !== "write" || !isAllKnown) return {};
  const consents = (state.outcomes.consents ?? []).filter((key) => harms.some((it) => it.key === key));
  return { outcomes: { consents: orUnset(consents), losses: orUnset(standingLosses(state)) } };
}

export function standingLosses({ outcomes: { losses = [], options } }: State): NonNullable<Outcomes["losses"]> {
  return losses.filter(({ option, value }) => options?.[option] === value);
}

function orUnset<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
