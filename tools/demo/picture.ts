import type { Line } from "./narration.ts";

const COLUMNS = 132;
const LINE_HEIGHT = 16;
const MARGIN = 12;
const FILLS = { green: "#7ee787", yellow: "#e3b341", red: "#ff7b72", bold: "#ffffff", dim: "#8b949e", none: "#c9d1d9" };

/** The lines as a terminal would show them, in SVG. A line too long for two rows is cut. */
export function pictureOf(lines: readonly Line[]): string {
  const rows = lines.flatMap(({ style, text }) => {
    const [first = "", ...rest] = text.match(new RegExp(`.{1,${COLUMNS}}(?= |$)|.{${COLUMNS}}`, "g")) ?? [];
    const second = rest.slice(0, 1).map((it) => `     ${it}${rest.length > 1 ? " ..." : ""}`);
    return [first, ...second].map((row) => ({ style, row }));
  });
  const texts = rows.map(({ style, row }, index) => {
    const escaped = row.replace(/[&<>]/g, (it) => `&#${it.charCodeAt(0)};`).replaceAll(" ", "\u00a0");
    return `<text x="${MARGIN}" y="${(index + 1) * LINE_HEIGHT}" fill="${FILLS[style]}">${escaped}</text>`;
  });
  const size = `width="${(COLUMNS + 9) * 7.25 + 2 * MARGIN}" height="${(rows.length + 1) * LINE_HEIGHT}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="monospace" font-size="12">`,
    "<title>Three scenes of the demo</title>",
    `<rect ${size} rx="6" fill="#0d1117"/>`,
    ...texts,
    "</svg>\n",
  ].join("\n");
}
