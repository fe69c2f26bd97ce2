import type { Cost } from "./meter.ts";

export interface Row extends Partial<Cost> {
  readonly name: string;
  /** CPU time as a multiple of the baseline's. */
  readonly ofPython?: number;
  readonly note?: string;
}

const figure = (value: number | undefined, decimals = 0): string =>
  value?.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }) ?? "";

const FIGURES: Record<string, (row: Row) => string> = {
  "CPU, ms": (row) => figure(row.cpuMs),
  "× Python": (row) => figure(row.ofPython, 2),
  "Wall, ms": (row) => figure(row.wallMs),
  "Peak, MB": (row) => figure(row.peakMb),
  Requests: (row) => figure(row.requests),
  "Read, KiB": (row) => figure(row.bytes && row.bytes / 1024),
  "Hook tools": (row) => figure(row.toolCalls),
};

const printLine = (cells: readonly string[]): void => console.log(`| ${cells.join(" | ")} |`);

export function printHead(): void {
  const titles = Object.keys(FIGURES);
  printLine(["Case", ...titles, "Note"]);
  printLine(["---", ...titles.map(() => "---:"), "---"]);
}

export function printRow(row: Row): void {
  printLine([row.name, ...Object.values(FIGURES).map((cell) => cell(row)), row.note ?? ""]);
}

export const printTitle = (title: string): void => printRow({ name: `**${title}**` });

export const counted = (count: number): string => figure(count);
