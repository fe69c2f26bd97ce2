import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { inflateRaw } from "node:zlib";
import { parse } from "yaml";
import type { Json } from "../cluster/api.ts";
import { ROOT } from "../paths.ts";
import { scratch } from "../processes.ts";

// Beside the units' folders, since hard links need one file system.
const CACHE = join(tmpdir(), `rig-cache-${process.getuid?.()}`);
const KEEP_MS = 3_600_000;

export interface Charm {
  folder: string;
  /** Whether this is the charm under test, and not an old release or a probe. */
  isPacked: boolean;
  metadata: Json;
  endpoints: string[];
  options: Record<string, Json>;
  actions: Record<string, Json>;
}

export function packedCharm() {
  const packed = fs.globSync(join(ROOT, "openstack-integrator_*.charm")).sort();
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const file = process.env.CHARM_FILE || (packed.find((name) => name.includes(arch)) ?? packed[0]);
  if (!file) throw new Error("There is no openstack-integrator_*.charm: run `make pack`, or set CHARM_FILE");
  return file;
}

/** A folder that is filled once and shared by all test processes. */
export async function cached(key: string, fill: (folder: string) => unknown) {
  const folder = join(CACHE, key);
  fs.mkdirSync(CACHE, { recursive: true, mode: 0o700 });
  if (!fs.existsSync(folder)) {
    for (const old of fs.globSync(join(CACHE, "charm-*"))) {
      const used = fs.statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - used > KEEP_MS) fs.rmSync(old, { recursive: true, force: true });
    }
    const draft = scratch("draft", CACHE);
    try {
      await fill(draft.path);
      fs.renameSync(draft.path, folder);
    } catch (error) {
      if (!fs.existsSync(folder)) throw error; // Else another process was first.
    } finally {
      draft.remove();
    }
  }
  fs.utimesSync(folder, new Date(), new Date());
  return folder;
}

/** As Juju writes. After one large write Linux maps the file in huge pages, which adds 17 MB to Node's RSS. */
function writeInPieces(path: string, content: Buffer, mode: number) {
  const file = fs.openSync(path, "w", mode);
  for (let at = 0; at < content.length; at += 32_768) fs.writeSync(file, content.subarray(at, at + 32_768));
  fs.closeSync(file);
}

/** By hand, to keep file modes: a wrong mode must break the charm as it would in Juju. */
async function unzip(zip: Buffer, folder: string) {
  const end = zip.lastIndexOf("PK\x05\x06");
  if (end < 0) throw new Error("The charm is not a zip file");
  let entry = zip.readUInt32LE(end + 16);
  for (let left = zip.readUInt16LE(end + 10); left > 0; left--) {
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) => zip.readUInt16LE(entry + field));
    const path = join(folder, zip.toString("utf8", entry + 46, entry + 46 + nameLength));
    const mode = zip.readUInt16LE(entry + 40);
    const header = zip.readUInt32LE(entry + 42);
    const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
    const stored = zip.subarray(start, start + zip.readUInt32LE(entry + 20));
    const content = zip.readUInt16LE(entry + 10) === 0 ? stored : await promisify(inflateRaw)(stored);
    entry += 46 + nameLength + extraLength + commentLength;
    if (path.endsWith("/")) continue;
    fs.mkdirSync(dirname(path), { recursive: true });
    if ((mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK) fs.symlinkSync(content.toString(), path);
    else writeInPieces(path, content, mode & 0o777 || 0o644);
  }
}

/** Takes a `.charm` file, or a folder that is laid out like one. */
export async function openCharm(path = packedCharm()): Promise<Charm> {
  const stat = fs.statSync(path);
  const key = `charm-${stat.ino}-${stat.size}-${stat.mtimeMs}`;
  const folder = stat.isDirectory() ? path : await cached(key, (into) => unzip(fs.readFileSync(path), into));
  const read = (name: string) => {
    const file = join(folder, name);
    return (fs.existsSync(file) && parse(fs.readFileSync(file, "utf8"))) || {};
  };
  const options = read("config.yaml").options ?? {};
  const metadata = read("metadata.yaml");
  const endpoints = Object.keys({ ...metadata.peers, ...metadata.provides, ...metadata.requires });
  const isPacked = !stat.isDirectory() && stat.ino === fs.statSync(packedCharm()).ino;
  return { folder, isPacked, metadata, endpoints, options, actions: read("actions.yaml") };
}

/** Puts the charm's files in `target` as hard links, in place of those of the charm before. */
export function install(charm: Charm, target: string, previous: string[] = []) {
  for (const path of previous) fs.rmSync(path, { force: true });
  const files = fs.readdirSync(charm.folder, { recursive: true, withFileTypes: true });
  return files
    .filter((file) => !file.isDirectory())
    .map(({ parentPath, name }) => {
      const path = join(target, parentPath.slice(charm.folder.length), name);
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.linkSync(join(parentPath, name), path);
      return path;
    });
}
