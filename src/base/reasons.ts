/** Every reason code. Among findings of one severity the earlier code wins, so causes stand before their effects. */
export const REASONS = [
  "NewerFormat",
  "DamagedState",
  "ProvisioningDown",
  "NoPeerRelation",
  "InvalidOption",
  "InvalidRelationData",
  "SecretNotGranted",
  "MissingCredentials",
  "LoginRefused",
  "CatalogIncomplete",
  "CloudCertificate",
  "CloudUnreachable",
  "ClientsUnserved",
  "BalancerFailed",
  "BalancerChangeRefused",
  "BalancerUnsupported",
  "BalancerPending",
  "NoClusterAccess",
  "MissingClusterCA",
  "AwaitingRelation",
  "ApiUnauthorized",
  "ApiCertificate",
  "ApiRefused",
  "ApiUnreachable",
  "ForeignObject",
  "Remains",
  "WriteRefused",
  "Rewritten",
  "RolledBack",
  "AwaitingLeader",
  "Drifted",
  "ScaledToZero",
  "NoNodes",
  "CannotCreatePods",
  "ImagePull",
  "ContainerConfig",
  "MountFailed",
  "OutOfMemory",
  "CrashLoop",
  "ContainerError",
  "NoLiveNode",
  "PodEdited",
  "PodFailed",
  "PodNetwork",
  "Unschedulable",
  "RolloutPaused",
  "ProgressDeadline",
  "PodStuck",
  "RollingOut",
  "NotObserved",
  "Starting",
  "NodesUninitialised",
  "AwaitingNodes",
  "Settling",
  "OldPods",
] as const;

export type Reason = (typeof REASONS)[number];

/** Finer codes than the reasons. They are internal: code tests them, so that it never has to test a message's words. */
export type Cause =
  "DryRun" | "HostPathMissing" | "NoMatchingNode" | "NoProviderId" | "NoRoute" | "Outage" | "RbacDenied" | "Timeout";

/** The codes of notices, in the order in which the status shows them. */
export const NOTICE_REASONS = ["NodesLeftOut", "PolicyRewrite"] as const;

export type NoticeReason = (typeof NOTICE_REASONS)[number];
