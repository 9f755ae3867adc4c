// Previews a rebalance, and starts it.

import { post, write } from "./api.js";
import { h } from "./dom.js";
import { counted, size } from "./format.js";
import { groupName } from "./map.js";
import { card, confirmButton, field, form, notice, outcome, table } from "./parts.js";

const path = "/admin/v1/rebalance";

/** Returns `{element, setGroups}`. `onStart` is called once the job exists. */
export function rebalanceCard(onStart) {
  const result = outcome();
  // A preview holds for the number that it was made with.
  const input = h("input", { id: "groups", type: "number", min: 1, oninput: result.clear });

  const preview = () => result.run(async () => {
    const request = input.value ? { groups: input.valueAsNumber } : {};
    const { moves } = await post(path, { ...request, dry_run: true });
    if (moves.length === 0) return notice("good", "The cluster is balanced. Nothing would move.");
    const bytes = moves.reduce((sum, move) => sum + move.bytes, 0);
    return [
      table("Planned moves", ["Move", "From", "To", "Data"], moves.map(describe)),
      notice("plain",
        h("span", {}, `${counted(moves.length, "move")}, copying about ${size(bytes)}. The cluster keeps serving meanwhile.`),
        confirmButton("primary", "Start rebalance", () => start(request))),
    ];
  });

  const start = (request) => result.run(async () => {
    await write("POST", path, request);
    onStart();
    return notice("good", "The rebalance has started. Follow it under Jobs.");
  });

  return {
    element: card("Rebalance",
      h("p.muted", {}, "Spread slots, replicas and leaders evenly. Enter a number to also add or remove groups."),
      h("div.narrow", {}, form(preview, field("Groups", input), h("button", {}, "Preview"))), result.element),
    setGroups(count) {
      input.placeholder = `Keep ${count}`;
    },
  };
}

function describe({ kind, group, to_group: toGroup, slots, from, to, bytes }) {
  const data = bytes > 0 ? size(bytes) : "–";
  if (kind === "slots") return [counted(slots, "slot"), groupName(group), groupName(toGroup), data];
  return [`${groupName(group)} ${kind}`, from || "–", to || "–", data];
}
