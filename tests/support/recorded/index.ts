import type { Json } from "../cluster/api.ts";
import events from "./events.json" with { type: "json" };
import faults from "./faults.json" with { type: "json" };

/**
 * What cloud-provider-openstack v1.34.1 and its sidecars printed last under each fault, by container, and what a real
 * kubelet 1.34 reported of the containers that restarted, by workload.
 */
export const RECORDED: Record<string, { logs: Record<string, string[]>; pods: Record<string, Json[]> }> = faults;

export const recordedLog = (fault: string, container: string) => `${RECORDED[fault].logs[container].join("\n")}\n`;

/** The warning events that those programs wrote on claims, volumes and Services under each fault. */
export const RECORDED_EVENTS: Record<string, { kind: string; reason: string; message: string }> = events;
