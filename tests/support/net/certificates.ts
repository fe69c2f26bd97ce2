import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { binary } from "../paths.ts";
import { scratch } from "../processes.ts";

export interface KeyPair {
  cert: string;
  key: string;
}

interface Subject {
  name?: string;
  groups?: string[];
  hosts?: string[];
  expired?: boolean;
  days?: number;
}

function certify(subject: string, extensions: string[], expired: boolean, issuer?: KeyPair, days = 365): KeyPair {
  const { path, remove } = scratch("openssl");
  try {
    const args = ["req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"];
    args.push("-nodes", "-subj", subject, "-keyout", "key", "-out", "cert");
    args.push(
      ...(expired ? ["-not_before", "20200101000000Z", "-not_after", "20200201000000Z"] : ["-days", `${days}`]),
    );
    args.push(...extensions.flatMap((extension) => ["-addext", extension]));
    if (issuer) {
      writeFileSync(join(path, "issuer"), issuer.cert + issuer.key);
      args.push("-CA", "issuer", "-CAkey", "issuer");
    }
    execFileSync(binary("openssl"), args, { cwd: path, stdio: "pipe" });
    return { cert: readFileSync(join(path, "cert"), "utf8"), key: readFileSync(join(path, "key"), "utf8") };
  } finally {
    remove();
  }
}

/** A certificate authority; with `parent`, an intermediate one. All values are PEM. */
export function makeCa(name = "test-ca", parent?: KeyPair, days?: number) {
  const authority = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign,cRLSign"];
  const ca = certify(`/CN=${name}`, authority, false, parent, days);
  return {
    ...ca,
    /** A certificate for a server or a client; by default for loopback. */
    issue({
      name = "localhost",
      groups = [],
      hosts = ["127.0.0.1", "localhost"],
      expired = false,
      days,
    }: Subject = {}) {
      const names = hosts.map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`);
      const extensions = ["basicConstraints=CA:FALSE", "extendedKeyUsage=serverAuth,clientAuth"];
      if (names.length > 0) extensions.push(`subjectAltName=${names}`);
      return certify(`/CN=${name}${groups.map((group) => `/O=${group}`).join("")}`, extensions, expired, ca, days);
    },
  };
}

export type Ca = ReturnType<typeof makeCa>;
