import type { Resource } from "../../kube/types.ts";
import type { Outcomes } from "../state/generated/schemas.ts";

// The removal account's token never expires, and may read the Secrets with the login. So it is replaced whenever a
// copy may have gone astray: with a unit that has left, or with a login that had to be changed.

export type TokenState = NonNullable<Outcomes["removalToken"]>;

export interface RemovalToken {
  readonly generation: number;
  readonly token: string;
}

/** The state once these units stay and this login runs. Either is undefined where it is not known. */
export function nextTokenState(
  stored: TokenState | undefined,
  staying: readonly string[] | undefined,
  login: string | undefined,
): TokenState {
  const { generation = 0, holders = [] } = stored ?? {};
  const hasLeft = staying !== undefined && holders.some((unit) => !staying.includes(unit));
  const isNewLogin = login !== undefined && stored?.login !== undefined && login !== stored.login;
  return {
    generation: generation + Number(hasLeft || isNewLogin),
    holders: staying?.toSorted() ?? holders,
    login: login ?? stored?.login,
  };
}

export function tokenSecretName(account: string, generation: number): string {
  return generation === 0 ? account : `${account}-${generation}`;
}

/** Undefined for an object that is not one of this account's tokens. */
export function generationOf({ kind, metadata: { name } }: Resource, account: string): number | undefined {
  const generation = Number(name.slice(account.length + 1));
  return kind === "Secret" && name === tokenSecretName(account, generation) ? generation : undefined;
}
