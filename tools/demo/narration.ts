// How the demo's lines look. Colours appear only on a terminal.
import { styleText } from "node:util";

const COLOURS = { active: "green", waiting: "yellow", maintenance: "yellow", blocked: "red", error: "red" } as const;

let print: (text: string) => void = console.log;

export function mute(): void {
  print = (): void => {};
}

export const heading = (text: string): void => print(styleText(["bold", "underline"], `\n== ${text}`));

export const say = (text: string): void => print(styleText("dim", `\n${text.replace(/^/gm, "# ")}`));

export const command = (text: string): void => print(styleText("bold", `$ ${text}`));

export const output = (text: string): void => print(text.trimEnd().replace(/^/gm, "  "));

export function status(unit: string, { name, message }: { name: string; message: string }): void {
  const colour = COLOURS[name as keyof typeof COLOURS] ?? "dim";
  output(`${unit}  ${styleText(colour, name.padEnd(7))}  ${message}`);
}

/** The demo goes on only if the claim holds. */
export function check(claim: string, holds: boolean): void {
  if (!holds) throw new Error(`Expected, but not so: ${claim}`);
  output(styleText("green", `ok: ${claim}`));
}
