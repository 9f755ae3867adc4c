// The map of a cluster: a row for each group, a column for each node, and a replica where they meet.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { badge, bar, empty, table } from "./parts.js";

const nodeTones = { up: "good", draining: "warn", drained: "plain", down: "bad" };

export const groupName = (id) => (id ? `Group ${id}` : "Catalog");

export function clusterMap({ initialized, nodes, catalog, groups }) {
  const mostSlots = Math.max(1, ...groups.map(({ slots }) => slots));
  const row = (group) => [
    [groupName(group.id), group.leader ? h("small", {}, `term ${group.term}`) : h("small.error", {}, "no leader")],
    group === catalog ? h("span.muted", {}, "Names, keys and jobs") : h("span.measure", {}, bar(group.slots / mostSlots), counted(group.slots, "slot")),
    ...nodes.map((node) => replica(group, node)),
  ];
  return [
    table("Map", ["Group", "Holds", ...nodes.map(nodeHeading)], initialized ? [catalog, ...groups].map(row) : []),
    !initialized && empty("No groups yet", "Once every node is up, run ", h("code", {}, "tagshard admin init"), "."),
  ];
}

const nodeHeading = ({ id, state, zone, address }) =>
  h("div.node", {},
    h("div", {}, h("bdi", {}, id), " ", badge(nodeTones[state] ?? "plain", state)),
    h("small", {}, [zone, address].filter(Boolean).join(" · ")));

function replica({ leader, replicas, behind }, { id, state }) {
  if (!replicas.includes(id)) return h("span.unseen", {}, "No replica");
  if (state === "down") return h("span.replica.bad", {}, "Down");
  if (id === leader) return h("span.replica.leader", {}, "Leader");
  return behind.includes(id) ? h("span.replica.warn", {}, "Behind") : h("span.replica", {}, "Follower");
}
