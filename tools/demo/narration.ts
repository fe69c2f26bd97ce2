// How the demo's lines look. Colours appear only on a terminal.
import { styleText } from "node:util";

const COLOURS = { active: "green", waiting: "yellow", maintenance: "yellow", blocked: "red", error: "red" } as const;

type Style = (typeof COLOURS)[keyof typeof COLOURS] | "bold" | "dim" | "none";
export interface Line {
  readonly style: Style;
  readonly text: string;
}

/** All that has been printed. */
export const transcript: Line[] = [];
let isMuted = false;

function print(style: Style, text: string): void {
  if (isMuted) return;
  transcript.push(...text.split("\n").map((line) => ({ style, text: line })));
  console.log(styleText(style, text));
}

export function mute(): void {
  isMuted = true;
}

export const heading = (text: string): void => print("bold", `\n== ${text}`);

export const say = (text: string): void => print("dim", `\n${text.replace(/^/gm, "# ")}`);

export const command = (text: string): void => print("bold", `$ ${text}`);

export const output = (text: string): void => print("none", text.trimEnd().replace(/^/gm, "  "));

export function status(unit: string, { name, message }: { name: string; message: string }): void {
  print(COLOURS[name as keyof typeof COLOURS] ?? "dim", `  ${unit}  ${name.padEnd(7)}  ${message}`);
}

/** The demo goes on only if the claim holds. */
export function check(claim: string, holds: boolean): void {
  if (!holds) throw new Error(`Expected, but not so: ${claim}`);
  print("green", `  ok: ${claim}`);
}
