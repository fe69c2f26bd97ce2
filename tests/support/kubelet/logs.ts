import { createServer } from "node:https";
import type { KeyPair } from "../net/certificates.ts";
import { closeServer, listen, trackSockets } from "../net/ports.ts";
import { lastLines } from "./container.ts";
import type { Pod } from "./pod.ts";

/** The kubelet's /containerLogs, which the API server calls to answer pods/log. */
export async function serveLogs(pair: KeyPair, find: (name: string) => Pod | undefined, stalls: (pod: Pod) => boolean) {
  const server = createServer(pair, (request, response) => {
    const { pathname, searchParams: query } = new URL(String(request.url), "https://kubelet");
    const [, , namespace, podName, name] = pathname.split("/");
    const pod = find(`${namespace}/${podName}`);
    const container = pod?.containers.find(({ spec }) => spec.name === name);
    const answer = (status: number, body: string | Buffer) =>
      void response.writeHead(status, { "content-type": "text/plain" }).end(body);
    if (!pod || !container) return answer(404, `pod "${podName}" does not exist`);
    if (stalls(pod)) return;

    const previous = query.get("previous") === "true";
    const log = previous ? container.previousLog : container.log;
    if (log === undefined) {
      const where = `container "${name}" in pod "${podName}"`;
      const reason = container.state.waiting?.reason;
      return answer(
        400,
        previous ? `previous terminated ${where} not found` : `${where} is waiting to start: ${reason}`,
      );
    }
    const tail = query.has("tailLines") ? lastLines(log, Number(query.get("tailLines"))) : log;
    answer(200, Buffer.from(tail).subarray(0, Number(query.get("limitBytes")) || undefined));
  });
  const sockets = trackSockets(server);
  return { port: await listen(server), stop: () => closeServer(server, sockets) };
}
