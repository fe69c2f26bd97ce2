import { type ClientRequest, request as http, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { request as https, type RequestOptions } from "node:https";
import type { Socket } from "node:net";
import { gunzipSync } from "node:zlib";
import type { Deadline } from "./deadline.ts";

const LARGEST_BODY = 128 * 1024 * 1024;

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export function open(url: URL, options: RequestOptions): ClientRequest {
  return (url.protocol === "http:" ? http : https)(url, options);
}

/** One request. The deadline covers all of it: connecting, a proxy's tunnel, headers and body. */
export function send(
  url: URL,
  options: RequestOptions,
  deadline: Deadline,
  body?: string,
  onAnswer?: (socket: Socket) => void,
): Promise<Reply> {
  const { promise, resolve, reject: rejectWith } = Promise.withResolvers<Reply>();
  const request = open(url, options);
  let wasSent = false;
  const reject = (error: Error): void => rejectWith(Object.assign(error, { wasSent }));
  request.on("finish", () => {
    wasSent = true;
  });
  const giveUp = (why: string, code?: string): void => {
    reject(Object.assign(new Error(why), { code }));
    request.destroy();
  };
  const timer = setTimeout(giveUp, deadline.remainingMs, "no answer in time", "ETIMEDOUT");
  request.on("error", reject).on("response", (response: IncomingMessage) => {
    onAnswer?.(response.socket);
    const chunks: Buffer[] = [];
    let size = 0;
    response.on("error", reject).on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LARGEST_BODY) giveUp("the answer is too large");
    });
    response.on("end", () => {
      const { statusCode: status = 0, headers } = response;
      try {
        resolve({ status, headers, body: decoded(Buffer.concat(chunks), headers) });
      } catch (error) {
        reject(error as Error);
      }
    });
  });
  request.end(body);
  return promise.finally(() => clearTimeout(timer));
}

function decoded(bytes: Buffer, headers: IncomingHttpHeaders): string {
  if (headers["content-encoding"] !== "gzip") return bytes.toString();
  // A gzip stream ends with its size. One buffer of that size saves joining hundreds of small ones.
  const chunkSize = Math.min(bytes.readUInt32LE(bytes.length - 4), LARGEST_BODY) + 64;
  return gunzipSync(bytes, { chunkSize, maxOutputLength: LARGEST_BODY }).toString();
}

const PLAIN_WORDS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "connection reset",
  EPIPE: "connection reset",
  ETIMEDOUT: "no answer in time",
  EHOSTUNREACH: "no route to host",
  ENETUNREACH: "no route to host",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "DNS does not answer",
  EPROTO: "the TLS handshake failed",
  ERR_TLS_CERT_ALTNAME_INVALID: "certificate is for another host name",
  CERT_HAS_EXPIRED: "certificate has expired",
  CERT_NOT_YET_VALID: "certificate is not yet valid",
};

export interface TransportFault {
  /** What went wrong, in plain words. */
  readonly cause: string;
  /** Node's code, such as `ECONNREFUSED`. */
  readonly code: string;
  /** Whether the server's certificate was at fault. */
  readonly certificate: boolean;
  /** Whether the whole request had left, so that the server may have acted on it. */
  readonly wasSent: boolean;
}

/** Why a request got no answer. */
export function transportFault(error: unknown): TransportFault {
  const { code = "", message, wasSent = false } = error as NodeJS.ErrnoException & { wasSent?: boolean };
  const certificate = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/.test(code);
  const cause = PLAIN_WORDS[code] ?? (certificate ? "certificate is not trusted" : message || code);
  return { cause, code, certificate, wasSent };
}
