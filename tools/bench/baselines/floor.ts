// The least that any Node program pays to look at the cluster: parallel lists over node:https, parsed and dropped.
import { readFileSync } from "node:fs";
import { get } from "node:https";

export interface FloorPlan {
  readonly urls: readonly string[];
  readonly ca: string;
  readonly token: string;
}

const { urls, ca, token }: FloorPlan = JSON.parse(readFileSync("plan.json", "utf8"));
for (const url of urls) {
  get(url, { ca, headers: { authorization: `Bearer ${token}` } }, (response) => {
    const chunks: Buffer[] = [];
    response.on("data", (chunk: Buffer) => chunks.push(chunk));
    response.on("end", () => {
      if (!JSON.parse(Buffer.concat(chunks).toString()).items?.length) throw new Error(`${url} listed nothing`);
    });
  });
}
