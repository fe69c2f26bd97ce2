// biome-ignore lint/suspicious/noExplicitAny: tests read whichever fields of an API's answer they need.
export type Json = any;
export type Reply = { status: number; headers: Headers; body: Json };

export async function send(url: string, method = "GET", body?: unknown, token?: string): Promise<Reply> {
  const response = await fetch(url, {
    method,
    headers: {
      accept: "application/json",
      // The versions that the CSI plugins ask for. Each service ignores the other's.
      ...(/\/v3\/(volumes|backups)/.test(url) && { "openstack-api-version": "volume 3.51" }),
      "x-openstack-manila-api-version": "2.37",
      ...(body !== undefined && { "content-type": "application/json" }),
      ...(token && { "x-auth-token": token }),
    },
    body: JSON.stringify(body),
  });
  return { status: response.status, headers: response.headers, body: parseBody(await response.text()) };
}

export function parseBody(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

export async function json(url: string, method = "GET", body?: unknown, token?: string): Promise<Json> {
  const reply = await send(url, method, body, token);
  if (reply.status >= 300) throw new Error(`${method} ${url}: ${reply.status} ${JSON.stringify(reply.body)}`);
  return reply.body;
}

export type Client = ReturnType<typeof client>;

/** A client of one service. All but `send` throw on a refusal. */
export function client(base: string, token: () => string | Promise<string>) {
  const call = (method: string) => async (path: string, body?: unknown) =>
    json(base + path, method, body, await token());
  return {
    send: async (method: string, path: string, body?: unknown) => send(base + path, method, body, await token()),
    get: call("GET"),
    post: call("POST"),
    put: call("PUT"),
    patch: call("PATCH"),
    delete: call("DELETE"),
    /** Every page of a Neutron or Octavia collection. */
    async list(path: string): Promise<Json[]> {
      const url = new URL(base + path);
      const items: Json[] = [];
      for (;;) {
        const page = await json(url.href, "GET", undefined, await token());
        const key = Object.keys(page).find((name) => !name.endsWith("_links")) as string;
        items.push(...page[key]);
        const hasNext = page[`${key}_links`]?.some((link: Json) => link.rel === "next");
        if (!hasNext || page[key].length === 0) return items;
        url.searchParams.set("marker", items.at(-1).id);
      }
    },
  };
}
