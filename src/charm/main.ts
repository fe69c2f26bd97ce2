import { main } from "../framework/index.ts";
import { OpenStackIntegrator } from "./charm.ts";

void main(OpenStackIntegrator);
