import { cidrsOf } from "../../../base/cidrs.ts";
import { invalidOption } from "../../../base/finding.ts";
import { isMapping, parseJson } from "../../../base/json.ts";
import { Entry, readEntries, requireDistinct } from "../class-list.ts";
import { type ClassTraits, TRAIT_SPELLINGS, traitsOf } from "../class-traits.ts";
import { CLASSES_OPTION, MAIN_CLASS } from "./names.ts";

/** The driver's names for a class's share network and clients. */
export const NETWORK = "shareNetworkID";
export const CLIENTS = "nfs-shareClient";

const FORM = {
  option: CLASSES_OPTION,
  example: "{name: shared, share-type: general}",
  spellings: [
    ...TRAIT_SPELLINGS,
    ["share-type", "type"],
    ["share-network", NETWORK, "network"],
    ["clients", CLIENTS, "client"],
  ],
  cureFor: (key: string) =>
    /volume.?type|encrypt|qos/i.test(key) ? "Manila decides that by type, so set share-type" : undefined,
} as const;

export function shareClassesOf(raw: string): ClassTraits[] {
  const listed = readEntries(FORM, raw);
  const classes = (listed.length > 0 ? listed : [new Entry(FORM, { name: MAIN_CLASS }, 0)]).map(readClass);
  requireDistinct(FORM.option, classes);
  return classes;
}

function readClass(entry: Entry<(typeof FORM.spellings)[number][0]>): ClassTraits {
  const named = {
    type: entry.cloudName("share-type"),
    availability: entry.cloudName("availability-zone"),
    [NETWORK]: entry.cloudName("share-network"),
    [CLIENTS]: entry.words("clients").join(),
  };
  const traits = traitsOf(entry, { named, further: /^(appendShareMetadata|groupID)$/ });
  const { [CLIENTS]: typed = "", appendShareMetadata = "{}" } = traits.parameters;
  const metadata = parseJson(appendShareMetadata);
  if (!isMapping(metadata) || Object.values(metadata).some((value) => typeof value !== "string"))
    throw invalidOption(entry.where, "appendShareMetadata is not a JSON map of texts", `write it like '{"a": "b"}'`);
  const clients = [...new Set(cidrsOf(entry.placeOf("clients"), typed))].join();
  // The driver refuses an empty value.
  const parameters = Object.entries({ ...traits.parameters, [CLIENTS]: clients }).filter(([, value]) => value);
  return { ...traits, parameters: Object.fromEntries(parameters) };
}
