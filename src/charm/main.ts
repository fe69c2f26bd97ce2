import { main } from "../framework/charm.ts";
import { OpenStackIntegrator } from "./charm.ts";

void main(OpenStackIntegrator);
