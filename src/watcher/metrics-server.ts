import { writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { type LastReported, METRIC_PREFIX, METRICS_HOST, type Verdict } from "./protocol.ts";

const RETRY_MS = 2000;
const LAST_READ = `${METRIC_PREFIX}cluster_read_timestamp_seconds`;

/** Serves the last hook's figures on loopback. A scrape reads nothing but memory. */
export class MetricsServer {
  readonly #server: Server;
  #text = "";
  #readAt = 0;

  /** `portFile` tells a hook that the port is ours. A port that is taken is tried again. */
  constructor(port: number, portFile: string) {
    const listen = (): unknown => this.#server.listen(port, METRICS_HOST);
    this.#server = createServer(({ url = "" }, response) => {
      if (url.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
      response
        .writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" })
        .end(this.#text + this.#freshness());
    });
    this.#server.on("error", () => setTimeout(listen, RETRY_MS));
    this.#server.on("listening", () => writeFileSync(portFile, `${process.pid} ${port}`));
    listen();
  }

  /** While the cluster is as the last hook saw it, that hook's figures are as fresh as the watch. */
  update({ metrics, verdict: reported }: LastReported, verdict: Verdict | undefined): void {
    const isConfirmed = verdict && verdict.state !== "unreadable" && verdict.fingerprint === reported.fingerprint;
    this.#text = metrics?.text ?? "";
    this.#readAt = Math.max(this.#readAt, isConfirmed ? Date.now() : (metrics?.readAt ?? 0));
  }

  #freshness(): string {
    const head = `# HELP ${LAST_READ} When these figures last matched the cluster.\n# TYPE ${LAST_READ} gauge\n`;
    return this.#readAt > 0 ? `${head}${LAST_READ} ${Math.floor(this.#readAt / 1000)}\n` : "";
  }
}
