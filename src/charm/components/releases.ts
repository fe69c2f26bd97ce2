import { invalidOption } from "../../base/finding.ts";
import { templates } from "../generated/templates.ts";

interface Row {
  readonly minor: number;
  readonly tags: readonly string[];
  readonly sidecars: Readonly<Record<string, string>>;
}

export interface Release extends Omit<Row, "tags"> {
  readonly tag: string;
}

/** Newest first. */
export const RELEASES: readonly Release[] = ((templates["releases.yaml"]?.[0] ?? []) as Row[])
  .toReversed()
  .flatMap(({ minor, tags, sidecars }) => tags.map((tag) => ({ tag, minor, sidecars })));

export const NEWEST_RELEASE = RELEASES[0] as Release;

/** The newest release for Kubernetes 1.`minor`, or the nearest one that we ship. */
export function releaseFor(minor: number): Release {
  return RELEASES.reduce((best, release) =>
    Math.abs(release.minor - minor) < Math.abs(best.minor - minor) ? release : best,
  );
}

/** Undefined for an option that is unset. */
export function chosenRelease(option: string, value: string | undefined): Release | undefined {
  const wanted = value?.trim().toLowerCase().replace(/^v?/, "v");
  if (wanted === undefined || value?.trim() === "") return undefined;
  const release = RELEASES.find(({ tag, minor }) => tag === wanted || `v1.${minor}` === wanted);
  if (release) return release;
  // A patch that is newer than our table takes the sidecars of its minor version.
  const ofMinor = /^v1\.\d+\.(0|[1-9]\d{0,2})$/.test(wanted) && RELEASES.find(({ minor }) => minor === minorOf(wanted));
  if (ofMinor) return { ...ofMinor, tag: wanted };
  const range = `${RELEASES.at(-1)?.tag} to ${RELEASES[0]?.tag}`;
  throw invalidOption(option, "is not shipped with this charm", `use one of ${range} (see list-versions), or unset it`);
}

export function isAtLeast({ tag }: Release, first: string): boolean {
  const rank = (text: string): number => (minorOf(text) ?? 0) * 1000 + Number(text.split(".")[2]);
  return rank(tag) >= rank(first);
}

/** 34 for `v1.34.3+k8s`. */
export function minorOf(version: string | undefined): number | undefined {
  const minor = /^v?1\.(\d+)/.exec(version ?? "")?.[1];
  return minor === undefined ? undefined : Number(minor);
}
