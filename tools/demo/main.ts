// Deploys the packed charm on a local control plane, plays the scenes, and checks how each ends.
// Its one argument, if given, is a file for the README's picture.
import { writeFileSync } from "node:fs";
import { constants } from "node:os";
import { world } from "../../tests/support/index.ts";
import { throwOnCrash } from "../../tests/support/juju/crashes.ts";
import { heading, type Line, mute, say, transcript } from "./narration.ts";
import { Operator } from "./operator.ts";
import { pictureOf } from "./picture.ts";
import { SCENES } from "./scenes.ts";

const INTRODUCTION = `Real:      the packed charm, etcd, the Kubernetes API server, controller manager and scheduler, kubectl, OpenStack's APIs.
Stand-ins: Juju with the charms that we relate to, the kubelet and the provisioner, so no container runs.
Each status below was set by the charm, and update-status never fires. All runs on loopback; Ctrl-C stops it.`;

heading("Starting a three-node cluster and OpenStack");
say(INTRODUCTION);
const starting = world({ deploy: false, kubelet: { realTime: true } });

const interrupted = new Promise<void>((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      resolve();
    });
  }
});

async function play(): Promise<void> {
  const operator = new Operator(await starting);
  const recorded: Line[] = [];
  for (const scene of SCENES) {
    const from = transcript.length;
    heading(scene.title);
    await scene.play(operator);
    throwOnCrash();
    if (scene.isRecorded) recorded.push(...transcript.slice(from));
  }
  const [, , file] = process.argv;
  if (file) writeFileSync(file, pictureOf(recorded));
  heading(`Every scene ended as it should, in ${Math.round(process.uptime())} s`);
}

await Promise.race([play(), interrupted]).catch((error: Error) => {
  console.error(`\nThe demo failed. ${error.message}`);
  process.exitCode = 1;
});
say("Stopping the cluster and OpenStack.");
// An interrupted scene runs on until its servers are gone.
mute();
await Promise.allSettled([starting.then((w) => w.stop())]);
process.exit();
