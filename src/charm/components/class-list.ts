import { distance } from "fastest-levenshtein";
import { invalidOption } from "../../base/finding.ts";
import { cleanText, plainKey, truthOf } from "../../base/input.ts";
import { isMapping } from "../../base/json.ts";
import { cloudName, DNS_NAME, oneOf, shaped } from "../../base/option-values.ts";
import { shownName } from "../../base/redact.ts";
import { nearest } from "../../base/text.ts";
import { parseYaml } from "../../base/yaml.ts";

// The options that are YAML lists of classes. They share their limits and their messages.

const MOST_CLASSES = 50;

export interface ListForm<Field extends string> {
  readonly option: string;
  /** One entry, for messages. */
  readonly example: string;
  /** Our keys, each followed by what Kubernetes and OpenStack call the same thing. */
  readonly spellings: readonly (readonly [Field, ...string[]])[];
  /** The cure for a key that means something to people and nothing to the driver. */
  cureFor?(key: string): string | undefined;
}

export interface NamedClass {
  readonly name: string;
  readonly isDefault: boolean;
}

export function readEntries<Field extends string>(form: ListForm<Field>, raw: string): Entry<Field>[] {
  const { option, example } = form;
  const list = raw.trim() === "" ? [] : (parseYaml(option, cleanText(option, raw)) ?? []);
  if (!Array.isArray(list)) throw invalidOption(option, "is not a YAML list", `write it like [${example}]`);
  if (list.length > MOST_CLASSES) throw invalidOption(option, `has over ${MOST_CLASSES} classes`, "list fewer");
  return list.map((entry, index) => new Entry(form, entry, index));
}

/** No two classes may share a name, and at most one may be the default. */
export function requireDistinct(option: string, classes: readonly NamedClass[], cureForDefaults = "keep one"): void {
  const taken = classes.find(({ name }, index) => classes.findIndex((other) => other.name === name) < index);
  if (taken) throw invalidOption(option, `the name ${taken.name} is taken`, "choose another");
  const [first, second] = classes.filter(({ isDefault }) => isDefault).map(({ name }) => name);
  if (second) throw invalidOption(option, `${first} and ${second} are both the default`, cureForDefaults);
}

/** One class as it was typed. Each reader throws if its key's value is invalid. */
export class Entry<Field extends string> {
  readonly name: string;
  /** How messages name the entry. */
  readonly where: string;
  readonly #form: ListForm<Field>;
  readonly #fields = new Map<string, unknown>();

  constructor(form: ListForm<Field>, entry: unknown, index: number) {
    this.#form = form;
    this.where = `${form.option} (entry ${index + 1})`;
    for (const [key, value] of Object.entries(isMapping(entry) ? entry : {})) {
      const field = this.fieldOf(key);
      if (!field) throw invalidOption(this.where, `unknown key ${shownName(key)}`, this.cureFor(key));
      if (this.#fields.has(field)) throw invalidOption(this.where, `${field} has several values`, "give one");
      if (value === null) throw invalidOption(this.where, `${field} has no value`, "give one, or remove the key");
      this.#fields.set(field, value);
    }
    this.name = this.shaped("name" as Field, DNS_NAME, "a name has lower-case letters, digits, - and .");
    if (!this.name) throw invalidOption(this.where, "has no name", `write it like ${form.example}`);
  }

  fieldOf(key: string): Field | undefined {
    const bare = (text: string): string => plainKey(text).replaceAll("-", "");
    return this.#form.spellings.find((spellings) => spellings.some((it) => bare(it) === bare(key)))?.[0];
  }

  /** What to do about a key that has no effect where it stands. */
  cureFor(key: string): string {
    const guess = nearest(
      key,
      this.#form.spellings.map(([name]) => name),
    );
    const isTypo = guess.includes(key.toLowerCase()) || distance(key.slice(0, 40).toLowerCase(), guess) <= 2;
    return this.#form.cureFor?.(key) ?? (isTypo ? `did you mean ${guess}?` : "remove it");
  }

  placeOf(field: Field): string {
    return this.where.replace(/\)$/, `, ${field})`);
  }

  value(field: Field): unknown {
    return this.#fields.get(field);
  }

  /** A name or an id in the cloud. */
  cloudName(field: Field): string {
    return cloudName(this.placeOf(field), this.#text(field));
  }

  shaped(field: Field, shape: RegExp, cure: string): string {
    return shaped(this.placeOf(field), this.#text(field), shape, cure);
  }

  /** The first choice is the default. */
  choice<T extends string>(field: Field, choices: readonly T[]): T {
    return oneOf(this.placeOf(field), this.#text(field, choices[0]), choices);
  }

  flag(field: Field, usual: boolean): boolean {
    const truth = truthOf(this.#text(field, `${usual}`));
    if (truth === undefined) throw invalidOption(this.where, `${field} is neither true nor false`, "use one of them");
    return truth;
  }

  words(field: Field): string[] {
    const value = this.value(field) ?? [];
    const items = typeof value === "string" ? value.split(",") : [value].flat();
    if (!items.every((item) => typeof item === "string"))
      throw invalidOption(this.where, `${field} is not a list of words`, "write it like [a, b]");
    return [...new Set(items.map((item) => cloudName(this.placeOf(field), item)).filter(Boolean))];
  }

  #text(field: Field, usual = ""): string {
    const value = this.value(field) ?? usual;
    if (typeof value !== "string") throw invalidOption(this.where, `${field} has several values`, "give one");
    return value;
  }
}
