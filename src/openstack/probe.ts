import type { Deadline } from "../base/deadline.ts";
import type { Finding } from "../base/finding.ts";
import { blocked, waiting } from "../base/finding.ts";
import { transportFault } from "../base/http.ts";
import { sanitize } from "../base/redact.ts";
import type { Transport } from "./transport.ts";

const TRY_MS = 5000;
const PAUSE_MS = 2000;

/** What one service said. Without a fault it answered. */
export interface Probed {
  readonly fault?: Finding;
}

/**
 * Asks a service without a token, so that any answer but a server's error will do. It fails only if it fails `tries`
 * times. Undefined if there was no time to tell.
 */
export async function probe(
  name: string,
  url: URL,
  transport: Transport,
  deadline: Deadline,
  tries: number,
): Promise<Probed | undefined> {
  const hasTime = deadline.remainingMs >= TRY_MS;
  const down = (cause: string): Finding => waiting("CloudUnreachable", `${name} ${url.host}: ${sanitize(cause, 60)}`);
  let fault: Finding;
  try {
    const { status } = await transport.send("GET", url, deadline.within(TRY_MS));
    if (status < 500 && status !== 407) return {};
    fault = down(`it answers ${status}`);
  } catch (error) {
    const { cause, code, certificate } = transportFault(error);
    if (code === "ETIMEDOUT" && !hasTime) return undefined;
    if (certificate)
      return {
        fault: blocked("CloudCertificate", `endpoint-tls-ca: ${down(cause).message}`, {
          cure: "correct that option or the certificate",
        }),
      };
    fault = down(cause);
  }
  if (tries <= 1) return { fault };
  return (await deadline.pause(PAUSE_MS)) ? probe(name, url, transport, deadline, tries - 1) : undefined;
}
