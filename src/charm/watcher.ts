import { FollowedDependents } from "../dependents/follow.ts";
import type { Dependents } from "../dependents/notices.ts";
import { dependentNotices } from "../dependents/notices.ts";
import type { Server } from "../dependents/warnings.ts";
import { runWatcher } from "../watcher/run.ts";
import { COMPONENTS } from "./components/list.ts";

// This charm's watcher, which also follows the users' objects that fail.

runWatcher((client, more, onChange) => {
  const served = (more as Omit<Server, "causes">[]).map((server) => ({
    ...server,
    causes: COMPONENTS.find(({ name }) => name === server.component)?.causes ?? [],
  }));
  const followed = new FollowedDependents(client, served, onChange);
  let last: Dependents | undefined;
  return ({ objects, snapshot }) => {
    last = followed.read() ?? last;
    return last && dependentNotices(last, objects, served, snapshot.now);
  };
});
