import { expect, test } from "vitest";
import { redact, registerSecret, sanitize } from "../../../src/base/redact.ts";

const LONG = 'long "pass" word/é';
for (const secret of [LONG, "k8s", "a.b*", " ", undefined]) registerSecret(secret);

test.each([
  [`x${LONG}y`, "x[redacted]y"],
  [JSON.stringify({ body: LONG }), '{"body":"[redacted]"}'],
  [`/login/${encodeURIComponent(LONG)}`, "/login/[redacted]"],
  [`data ${Buffer.from(LONG).toString("base64")}`, "data [redacted]"],
  ['tried "k8s", then a.b*.', 'tried "[redacted]", then [redacted].'],
  ['password = "un known" region = a', "password = [redacted] region = a"],
  ["OS_PASSWORD='un known' b", "OS_PASSWORD=[redacted] b"],
  ['{"user":{"password":"un\\"known"},"a":1}', '{"user":{"password":[redacted]},"a":1}'],
  ['msg="{\\"secret\\":\\"un known\\"}"', 'msg="{\\"secret\\":[redacted]}"'],
  ["{Username:me Password:unknown Region:a}", "{Username:me Password:[redacted] Region:a}"],
  ["  password: unknown\n  region: a", "  password: [redacted]\n  region: a"],
  ["GET /a?token=unknown&b=1", "GET /a?token=[redacted]&b=1"],
  ["Authorization: Bearer eyJhbGciOi.eyJpc3M.c2ln", "Authorization: Bearer [redacted]"],
  ["X-Auth-Token: gAAAAABlunknown-token", "X-Auth-Token: [redacted]"],
  ["via http://me:p@ss@squid:3128/", "via http://me:[redacted]@squid:3128/"],
])("masks %s", (text, masked) => {
  expect(redact(text)).toBe(masked);
});

test.each([
  "pulling registry.k8s.io/provider-os/cinder-csi-plugin:v1.34.1 on k8s-worker-0",
  'secret "cloud-config" not found',
  "failed to get token: connection refused",
  "password: Keystone refused the login",
  "the server wants Bearer authentication",
  "Post https://id.example.com:5000/v3/auth/tokens: EOF",
  "axb and a b",
])("leaves %s alone", (text) => {
  expect(redact(text)).toBe(text);
});

test("a secret is masked before the text is cut", () => {
  expect(sanitize(`\u001b[31mfailed\u001b[0m\n${LONG} and so on`, 20)).toBe("failed [redacted]...");
});
