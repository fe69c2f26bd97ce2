import { main } from "openstack-integrator/framework";
import { DeploymentMonitor } from "./charm.ts";

void main(DeploymentMonitor);
