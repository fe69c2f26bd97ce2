export { type Cloud, startCloud } from "./cloud.ts";
export { isLogin, isWrite, type Logged } from "./front.ts";
export { type Account, type ApplicationCredential, type Keystone, REGION, startKeystone } from "./keystone.ts";
export { type Manila, startManila } from "./manila.ts";
export type { Network, Project } from "./project.ts";
export { type CloudAddress, createTenant, type Tenant } from "./tenant.ts";
