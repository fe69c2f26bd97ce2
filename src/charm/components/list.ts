import { cinderCsi } from "./cinder-csi/component.ts";
import { cloudController } from "./cloud-controller/component.ts";
import type { Component } from "./component.ts";
import { manilaCsi } from "./manila-csi/component.ts";

/** In the order in which the status counts their pods. */
export const COMPONENTS: readonly Component[] = [cloudController, cinderCsi, manilaCsi];
