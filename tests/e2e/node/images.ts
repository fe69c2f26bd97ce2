import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import { parse } from "yaml";
import { ROOT } from "../../support/paths.ts";
import { scratch } from "../../support/processes.ts";
import { PAUSE_IMAGE, RUNTIME } from "./node.ts";

const STAND_INS = join(import.meta.dirname, "../stand-ins");
const DISK_TOOLS = join(ROOT, ".tools/disks");
export const EXPORTS = "/var/lib/kubelet/exports";
const MOUNTERS = ["cinder-csi-plugin", "nfsplugin"];
const SIDECARS = {
  attacher: "csi-attacher",
  provisioner: "csi-provisioner",
  snapshotter: "csi-snapshotter",
  resizer: "csi-resizer",
  liveness: "livenessprobe",
  registrar: "csi-node-driver-registrar",
};

/** The folder of the real programs, if one was given. */
export const REAL_PROGRAMS = process.env.E2E_PROGRAMS || undefined;

interface Image {
  tag: string;
  entrypoint?: string[];
  layers: string[];
}

/** Each program's image, as the charm names it on Kubernetes 1.`minor`. Only the sidecars' images have an entry point. */
function programs(minor: number, hasShares: boolean) {
  const releases = parse(fs.readFileSync(join(ROOT, "templates/releases.yaml"), "utf8"));
  const { tags, sidecars } = releases.find((release) => release.minor === minor);
  return [
    ...["openstack-cloud-controller-manager", "cinder-csi-plugin", ...(hasShares ? ["manila-csi-plugin"] : [])].map(
      (name) => ({
        name,
        tag: `registry.k8s.io/provider-os/${name}:${tags[0]}`,
      }),
    ),
    ...Object.entries({ ...SIDECARS, ...(hasShares && { nfs: "nfsplugin" }) }).map(([key, name]) => ({
      name,
      tag: `registry.k8s.io/sig-storage/${name}:${sidecars[key]}`,
      entrypoint: [`/bin/${name}`],
    })),
  ];
}

function put(root: string, path: string, content: string | { copyOf: string }) {
  const target = join(root, path);
  fs.mkdirSync(dirname(target), { recursive: true });
  if (typeof content === "string") fs.writeFileSync(target, content);
  else fs.copyFileSync(content.copyOf, target);
  fs.chmodSync(target, 0o755);
}

/** busybox, and a config drive. This kernel may lack iso9660, so `mount` copies the drive's one file into place. */
function fillBase(root: string, server: { id: string; name: string; zone: string }) {
  put(root, "bin/busybox", { copyOf: join(RUNTIME, "busybox") });
  for (const name of ["sh", "sleep", "cat", "cp", "mkdir", "sync", "df", "grep"])
    fs.symlinkSync("busybox", join(root, "bin", name));
  put(
    root,
    "config-drive/openstack/latest/meta_data.json",
    JSON.stringify({ uuid: server.id, name: server.name, availability_zone: server.zone }),
  );
  const shim = (name: string, forDrive: string, instead: string) =>
    put(root, `bin/${name}`, `#!/bin/sh\ncase "$*" in ${forDrive}) ${instead} ;; *) exec /sbin/${name} "$@" ;; esac\n`);
  shim("blkid", "*LABEL=config-2*", "echo /dev/null");
  shim("mount", "*iso9660*", 'for target; do :; done; cp -r /config-drive/openstack "$target"');
  shim("umount", "/tmp | /tmp/configdrive*", "true");
  fs.mkdirSync(join(root, "tmp"));
  fs.chmodSync(join(root, "tmp"), 0o1777);
}

/** The distribution's disk tools, at the paths that they have in the node plugin's own image. */
function fillDiskTools(root: string) {
  const env = { LD_LIBRARY_PATH: join(DISK_TOOLS, "lib") };
  for (const name of fs.readdirSync(join(DISK_TOOLS, "bin"))) {
    const program = join(DISK_TOOLS, "bin", name);
    put(root, `${name === "findmnt" ? "bin" : "sbin"}/${name}`, { copyOf: program });
    for (const [path] of execFileSync("/usr/bin/ldd", [program], { env, encoding: "utf8" }).matchAll(/\/\S+/g))
      put(root, path.replace(env.LD_LIBRARY_PATH, "lib"), { copyOf: path });
  }
  fs.symlinkSync("mke2fs", join(root, "sbin/mkfs.ext4"));
  fs.symlinkSync("e2fsck", join(root, "sbin/fsck.ext4"));
  // This kernel may have no NFS client, and Manila's driver has no server. So an export is a folder on the node.
  put(root, "sbin/mount.nfs", `#!/bin/sh\nmkdir -p "${EXPORTS}/$1"\nexec /sbin/mount --bind "${EXPORTS}/$1" "$2"\n`);
  fs.mkdirSync(join(root, "etc"));
  fs.symlinkSync("/proc/mounts", join(root, "etc/mtab"));
}

/** This Node, the libraries that it has loaded, and the stand-ins as one script. */
async function fillStandIns(root: string, names: string[]) {
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  for (const path of [process.execPath, ...sharedObjects.filter((it) => it.startsWith("/") && !it.endsWith(".node"))])
    put(root, path, { copyOf: path });
  put(root, "stand-ins/csi.proto", { copyOf: join(STAND_INS, "csi.proto") });
  put(root, "stand-ins/registration.proto", { copyOf: join(STAND_INS, "registration.proto") });
  const outfile = join(root, "stand-ins/main.cjs");
  await build({
    entryPoints: [join(STAND_INS, "main.ts")],
    outfile,
    bundle: true,
    platform: "node",
    logLevel: "error",
  });
  for (const name of names)
    put(root, `bin/${name}`, `#!/bin/sh\nexec "${process.execPath}" /stand-ins/main.cjs ${name} "$@"\n`);
}

/** The archives for a node to load. A real program comes as a binary of its image's name, or inside any `.tar`. */
export async function imageArchives(minor: number, server: Parameters<typeof fillBase>[1], hasShares: boolean) {
  const { path: folder } = scratch("images");
  const tar = (file: string, from: string) => execFileSync("tar", ["-cf", file, "-C", from, "."]);
  const layer = async (name: string, fill: (root: string) => unknown) => {
    const root = scratch("layer");
    fs.chmodSync(root.path, 0o755);
    await fill(root.path);
    tar(join(folder, `${name}.tar`), root.path);
    root.remove();
    return `${name}.tar`;
  };
  const base = await layer("base", (root) => fillBase(root, server));
  const images: Image[] = [
    { tag: PAUSE_IMAGE, entrypoint: ["/bin/sh", "-c", "trap exit TERM INT; sleep 86400 & wait"], layers: [base] },
  ];
  const given = REAL_PROGRAMS ? fs.globSync(join(REAL_PROGRAMS, "*.tar")) : [];
  const all = programs(minor, hasShares);
  const standIns =
    !REAL_PROGRAMS &&
    (await layer("stand-ins", (root) =>
      fillStandIns(
        root,
        all.map(({ name }) => name),
      ),
    ));
  const diskTools = REAL_PROGRAMS && (await layer("disk-tools", fillDiskTools));
  for (const program of all) {
    const real = join(REAL_PROGRAMS ?? "", program.name);
    if (standIns) images.push({ ...program, layers: [base, standIns] });
    else if (fs.existsSync(real))
      images.push({
        ...program,
        layers: [
          base,
          ...(MOUNTERS.includes(program.name) ? [diskTools] : []),
          await layer(program.name, (root) => put(root, `bin/${basename(real)}`, { copyOf: real })),
        ],
      });
    else if (given.length === 0)
      throw new Error(`PROGRAMS holds neither ${program.name} nor an image archive with ${program.tag}`);
  }

  const digests = new Map(
    [...new Set(images.flatMap(({ layers }) => layers))].map((file) => [
      file,
      `sha256:${createHash("sha256")
        .update(fs.readFileSync(join(folder, file)))
        .digest("hex")}`,
    ]),
  );
  const manifest = images.map(({ tag, entrypoint, layers }, index) => {
    const config = {
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      os: "linux",
      config: { Entrypoint: entrypoint, Env: ["PATH=/bin:/sbin"], Labels: { tag } },
      rootfs: { type: "layers", diff_ids: layers.map((file) => digests.get(file)) },
    };
    fs.writeFileSync(join(folder, `${index}.json`), JSON.stringify(config));
    return { Config: `${index}.json`, RepoTags: [tag], Layers: layers };
  });
  fs.writeFileSync(join(folder, "manifest.json"), JSON.stringify(manifest));
  const archive = join(scratch("archive").path, "images.tar");
  tar(archive, folder);
  fs.rmSync(folder, { recursive: true });
  return [archive, ...given];
}
