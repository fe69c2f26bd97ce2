/** Worst first. */
const RANKING = ["blocked", "maintenance", "waiting", "active"] as const;

export interface Status {
  readonly name: (typeof RANKING)[number];
  readonly message: string;
}

/** The one status to show of all that were offered. The first offered wins a tie. */
export function worstStatus(offered: readonly Status[]): Status {
  const [worst] = offered.toSorted((a, b) => RANKING.indexOf(a.name) - RANKING.indexOf(b.name));
  return worst ?? { name: "active", message: "" };
}
