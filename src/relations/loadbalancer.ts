import { complaint, isMapping, parseJson } from "../base/json.ts";
import type { Relation } from "../framework/index.ts";
import { type BalancerRequest, isBalancerRequest } from "./generated/schemas.ts";

export type { BalancerRequest };

const REQUEST = "request_";

/** Why a request cannot be served. The consumer checks that `field` is one of a request's. */
export interface Objection {
  readonly field?: string;
  readonly fault: string;
}

export type Received = {
  readonly name: string;
  /** The consumer's own mark, which its response must repeat. */
  readonly hash: string | null;
} & ({ readonly request: BalancerRequest } | { readonly objection: Objection });

/** With an objection, `address` is that of the balancer as it was last served. */
export type Answer =
  | { readonly address: string }
  | { readonly objection: Objection; readonly address?: string }
  | { readonly failure: string };

/** A consumer sends nothing until it sees this. Leader only. */
export function announce(relation: Relation): void {
  relation.write("application", { version: "1" });
}

/** Undefined while the consumer's data is absent or unreadable, which must never pass for "no requests". */
export function readRequests(relation: Relation, consumer: string): Received[] | undefined {
  const bag = relation.read(consumer);
  if (Object.keys(bag).length === 0) return undefined;
  return Object.keys(bag)
    .filter((key) => key.startsWith(REQUEST))
    .sort()
    .map((key) => {
      const value = parseJson(bag[key]);
      const received = {
        name: key.slice(REQUEST.length),
        hash: isMapping(value) && typeof value.sent_hash === "string" ? value.sent_hash : null,
      };
      if (isBalancerRequest(value)) return { ...received, request: value };
      const field = isBalancerRequest.errors?.[0]?.instancePath.split("/")[1];
      return {
        ...received,
        objection: { field, fault: isMapping(value) ? complaint(isBalancerRequest) : "it is not a JSON object" },
      };
    });
}

/** Leader only. Undefined withdraws the response. */
export function respond(
  relation: Relation,
  { name, hash }: Pick<Received, "name" | "hash">,
  answer: Answer | undefined,
): void {
  const blank = { address: null, error: null, error_message: null, error_fields: {}, received_hash: hash };
  relation.write("application", {
    [`response_${name}`]: answer ? JSON.stringify({ ...blank, ...fieldsOf(answer) }) : "",
  });
}

function fieldsOf(answer: Answer): object {
  if ("failure" in answer) return { error: "provider_error", error_message: answer.failure };
  if (!("objection" in answer)) return answer;
  const { objection, address = null } = answer;
  const { field, fault } = objection;
  return { address, error: "unsupported", error_message: fault, error_fields: field ? { [field]: fault } : {} };
}

/** The address that we, or the charm that we replaced, last sent. Leader only. */
export function answeredAddress(relation: Relation, application: string, name: string): string | undefined {
  const response = parseJson(relation.read(application)[`response_${name}`]);
  return (isMapping(response) && typeof response.address === "string" && response.address) || undefined;
}
