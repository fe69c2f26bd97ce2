import { main } from "openstack-integrator/framework";
import { Web } from "./charm.ts";

void main(Web);
