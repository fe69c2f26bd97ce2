import { FollowedDependents } from "../dependents/follow.ts";
import type { Dependents } from "../dependents/notices.ts";
import { contextOf, failureNotices, PARTIAL } from "../dependents/notices.ts";
import { runWatcher } from "../watcher/run.ts";
import type { DependentsTarget } from "./components/dependents.ts";
import { COMPONENTS } from "./components/list.ts";

// This charm's watcher, which also follows the users' objects that fail.

runWatcher((client, more, onChange) => {
  const { servers, expired, isPartial } = more as DependentsTarget;
  if (isPartial) return () => [PARTIAL];
  const served = servers.map((server) => ({
    ...server,
    causes: COMPONENTS.find(({ name }) => name === server.component)?.causes ?? [],
  }));
  const followed = new FollowedDependents(client, served, expired, onChange);
  let last: Dependents | undefined;
  return ({ objects, snapshot }) => {
    last = followed.read() ?? last;
    return last && failureNotices(last, contextOf(objects, snapshot.nodes, served, snapshot.now));
  };
});
