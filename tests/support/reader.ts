import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { packedCharm } from "./juju/charm-file.ts";
import type { Options } from "./juju/checks.ts";
import { operatorShell, shellBlocks } from "./juju/cli.ts";
import { DEFAULT_NODES } from "./kubelet/nodes.ts";
import { scratch } from "./processes.ts";
import type { Deployment } from "./world.ts";

export const CHARM_FILE = "openstack-integrator_amd64.charm";
/** The usual nodes, as they are in a cluster that ran before it had an external cloud provider. */
export const EARLY_NODES = DEFAULT_NODES.map((node) => ({ ...node, joinedEarly: true }));

/** Someone who types the manual's commands word for word. They have the packed charm and no checkout. */
export class Reader {
  readonly home = scratch("operator").path;
  readonly shell: ReturnType<typeof operatorShell>;
  readonly #w: Deployment;

  /** `preset` has the options that the test's own cloud needs, such as its CA. */
  constructor(w: Deployment, preset: Options = {}) {
    this.#w = w;
    this.shell = operatorShell(w, this.home, preset);
    symlinkSync(packedCharm(), join(this.home, CHARM_FILE));
  }

  /** Saves what Horizon gives for a new application credential. */
  async downloadCloudsYaml() {
    const { id, secret } = await this.#w.tenant.createApplicationCredential();
    const { region, "auth-url": auth_url } = this.#w.tenant.options;
    const auth = { auth_url, application_credential_id: id, application_credential_secret: secret };
    const openstack = { auth, region_name: region, interface: "public", auth_type: "v3applicationcredential" };
    writeFileSync(join(this.home, "clouds.yaml"), stringify({ clouds: { openstack } }));
    return { id, secret };
  }

  /** Types every block under these headings into one shell. Throws if a command or an action fails. */
  async follow(page: string, ...headings: string[]) {
    const blocks = headings.flatMap((heading) => shellBlocks(page, heading));
    if (blocks.length === 0) throw new Error(`${page} has no commands under ${headings.join(", ")}`);
    this.shell.failures.length = 0;
    const printed = await this.shell(blocks.join("\n"));
    if (this.shell.failures.length > 0) throw new Error([...this.shell.failures, printed].join("\n"));
    return printed;
  }

  deployByReadme() {
    return this.follow("README.md", "Deploy it");
  }

  /** The tutorial, up to its first `active`. */
  deployByTutorial(cluster: "Canonical Kubernetes" | "Charmed Kubernetes" | "Any other cluster") {
    return this.follow("docs/tutorial.md", "1. Deploy", "2. Give it credentials", cluster, "4. Hand over the nodes");
  }
}
