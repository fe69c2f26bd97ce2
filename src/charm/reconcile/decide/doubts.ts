import { sanitize } from "../../../base/redact.ts";
import { nameSome } from "../../../base/text.ts";
import { clearingCommand } from "../../components/clearing.ts";
import { configuredLogin } from "../../login/login.ts";
import { droppedOptions } from "../../revisions/dropped.ts";
import { changesProject, currentCheck, isFirstDeployment } from "./cloud.ts";
import type { ClusterFacts, Facts } from "./facts.ts";
import type { Harm } from "./harms.ts";
import { consentTo } from "./harms.ts";

// What needs consent whatever users have.

/** Keystone's own role for reading, and those that Octavia's and Barbican's former policies have for it. */
const READING_ROLE = /^(reader|observer|audit|load-balancer_(global_)?observer)$/i;

/** Doubts about the configured login. */
export function loginDoubts(facts: Facts): Harm[] {
  const { state, inputs, cluster } = facts;
  const login = inputs.controls.verifiesCredentials ? configuredLogin(facts.logins) : undefined;
  const { roles = [], projectId, names } = login?.outcome?.account ?? {};
  if (!login) return [];
  const { secretOption, origins } = login.credentials;
  const isNew = cluster && (changesProject(login, cluster) || isFirstDeployment(cluster));
  const doubts: (Harm | false | undefined)[] = [
    roles.length > 0 &&
      roles.every((role) => READING_ROLE.test(role)) && {
        ...consentTo(
          state,
          "reader",
          login.credentials.login["application-credential-id"] ?? names?.username,
          projectId,
        ),
        input: secretOption,
        effect: `the login has only the role ${sanitize(roles[0] ?? "", 40)}, and so may create nothing`,
        isReversible: true,
      },
    isNew &&
      currentCheck(facts)?.nodes?.areNamesakes && {
        ...consentTo(state, "namesakes", projectId, login.credentials.login.region),
        input: origins?.["project-id"] ?? origins?.["project-name"] ?? secretOption,
        effect: `the servers of project ${sanitize(names?.["project-name"] ?? "", 40)} have the nodes' names but not their ids`,
        isReversible: false,
      },
  ];
  return doubts.flatMap((doubt) => doubt || []);
}

/** Set while the options name another cluster than the one that holds our objects. */
export function otherCluster({ state, inputs, footprint }: Facts, { observation }: ClusterFacts): Harm | undefined {
  const first = state.identity?.["cluster-id"];
  if (!first || first === observation.clusterId || state.outcomes.isClusterEmpty) return undefined;
  return {
    ...consentTo(state, "cluster", first, observation.clusterId),
    input: inputs.clusterAccess[0]?.source ?? "kubeconfig",
    effect: "this is another cluster, and the first would keep our pods and passwords",
    isReversible: true,
    next: clearingCommand(footprint.owner),
  };
}

/** Set where a new deployment finds the pods of an earlier one, and lacks options that they run with. */
export function droppedOnRedeployment(
  { state, footprint }: Facts,
  { observation, wanted }: ClusterFacts,
): Harm | undefined {
  if (state.identity?.["cluster-id"] || !wanted?.value) return undefined;
  const dropped = droppedOptions(observation.objects, wanted.value.input.spec, footprint.owner);
  return (
    dropped && {
      ...consentTo(state, "dropped", dropped.names),
      input: nameSome(dropped.names, 2),
      effect: "the pods run with a value that this deployment lacks",
      cure: "set it as diagnose says",
      isReversible: true,
      next: dropped.command,
    }
  );
}
