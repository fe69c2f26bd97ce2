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
  "CloudForbids",
  "WrongProject",
  "NotInCloud",
  "ZoneMismatch",
  "ConsentNeeded",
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
  "DriverNotRegistered",
  "RolloutPaused",
  "ProgressDeadline",
  "PodStuck",
  "NotReady",
  "RollingOut",
  "NotObserved",
  "Starting",
  "NodesUninitialised",
  "AwaitingNodes",
  "NoLeader",
  "Settling",
  "OldPods",
  "SelfTestFailed",
] as const;

export type Reason = (typeof REASONS)[number];

/** Finer codes than the reasons. They are internal: code tests them, so that it never has to test a message's words. */
export type Cause =
  | "DryRun"
  | "ForeignProviderId"
  | "FormerBalancer"
  | "HostPathMissing"
  | "Misnamed"
  | "NoMatchingNode"
  | "NoProviderId"
  | "NoRoute"
  | "Outage"
  | "RbacDenied"
  | "Timeout"
  | "Unauthorized"
  | "Untolerated";

/** The codes of notices, in the order in which the status shows them. */
export const NOTICE_REASONS = [
  "CredentialExpiring",
  "CertificateExpiring",
  "ClaimFailing",
  "AttachmentFailing",
  "MountFailing",
  "ResizeFailing",
  "ServiceFailing",
  "SnapshotFailing",
  "DeletionFailing",
  "FailuresPartial",
  "PodsUnplaced",
  "NoDefaultClass",
  "MembersFailing",
  "NoMonitor",
  "QuotaLow",
  "ZoneWithoutNode",
  "KeystoneUnreachable",
  "ServiceUnseen",
  "BalancerUnhealthy",
  "BalancerSources",
  "ConsentedLoss",
  "CloudDiffers",
  "NodesNotInNova",
  "NodeDeletionOff",
  "NodesLeftOut",
  "PolicyRewrite",
  "CredentialOverridden",
  "SecondDefaultClass",
  "NoMetrics",
  "LeftOut",
  "NotChecked",
] as const;

export type NoticeReason = (typeof NOTICE_REASONS)[number];
