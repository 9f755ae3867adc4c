// The live view of the cluster: its health, map, hot tags and jobs.

import { reload } from "./address.js";
import { get, write } from "./api.js";
import { fill, h, region } from "./dom.js";
import { capitalized, moment, number } from "./format.js";
import { clusterMap } from "./map.js";
import { badge, bar, card, empty, failure, figures, heading, outcome, table, tagChip } from "./parts.js";
import { rebalanceCard } from "./rebalance.js";

const refreshMs = 2000;
const hotTagsShown = 8;
const jobsShown = 8;
const jobTones = { done: "good", failed: "bad" };

export function clusterView() {
  const [summary, map, hotTags, jobs] = ["summary", "map", "hot-tags", "jobs"].map((id) => region("div.stack", { id }));
  const pause = h("button", { type: "button", onclick: togglePause }, "Pause updates");
  const splitting = outcome();
  const rebalance = rebalanceCard(refresh);
  const mapCard = h("div", { hidden: true }, card("Nodes and groups", map));
  const details = h("div.stack", { hidden: true },
    h("div.halves", {}, card("Hot tags", hotTags, splitting.element), card("Jobs", jobs)),
    rebalance.element);
  let paused = false;

  function togglePause() {
    paused = !paused;
    pause.textContent = paused ? "Resume updates" : "Pause updates";
  }

  // After the user has left, there is nothing to refresh.
  function refresh() {
    if (details.isConnected) reload();
  }

  const toggleSplit = ({ id, split }) => splitting.run(async () => {
    await write("POST", `/admin/v1/tags/${id}/${split ? "unsplit" : "split"}`, {});
    refresh();
  });

  // Each source is polled by itself: without a majority the status still comes, while the others time out.
  function watch(container, path, parameters, signal, render) {
    let last;
    async function poll() {
      const answer = await get(path, parameters, { signal }).catch((error) => error);
      if (signal.aborted) return;
      const failed = answer instanceof Error;
      // Rebuilding what has not changed would disturb a selection or a screen reader.
      const text = failed ? answer.message : JSON.stringify(answer);
      if (text !== last) fill(container, failed ? failure(answer) : render(answer));
      last = text;
      if (container === summary) map.classList.toggle("stale", failed);
      if (!answer.needsKey) schedule();
    }
    const schedule = () => setTimeout(() => signal.aborted || (paused || document.hidden ? schedule() : poll()), refreshMs);
    poll();
  }

  return {
    content: [heading("Cluster", `Updated every ${refreshMs / 1000} seconds.`, pause), summary, mapCard, details],
    show(_, signal) {
      watch(summary, "/admin/v1/cluster", {}, signal, (status) => {
        mapCard.hidden = false;
        details.hidden = !status.initialized;
        fill(map, clusterMap(status));
        rebalance.setGroups(status.groups.length);
        return summarize(status);
      });
      watch(hotTags, "/admin/v1/hot-tags", { limit: hotTagsShown }, signal, ({ tags }) => hotTagTable(tags, toggleSplit));
      watch(jobs, "/admin/v1/jobs", {}, signal, (answer) => jobTable(answer.jobs));
    },
  };
}

function summarize(status) {
  const serving = status.nodes.filter(({ state }) => state !== "down").length;
  return figures({
    Health: health(status),
    "Nodes up": `${serving} of ${status.nodes.length}`,
    Groups: number(status.groups.length),
    "Index lag": `${number(status.index_lag_ms)} ms`,
    "Jobs running": number(status.jobs_running),
  });
}

function health({ initialized, healthy, catalog, groups }) {
  if (!initialized) return h("span.state.warn", {}, "Not initialized");
  if (healthy) return h("span.state.good", {}, "Healthy");
  return [catalog, ...groups].every(({ leader }) => leader) ? h("span.state.warn", {}, "Degraded") : h("span.state.bad", {}, "Leader missing");
}

function hotTagTable(tags, toggleSplit) {
  if (tags.length === 0) return empty("No hot tags", "Tags of this namespace appear here while they are busy or split.");
  return table("Hot tags", ["Tag", "Items", "Writes/s", "Groups", h("span.unseen", {}, "Action")], tags.map((tag) => {
    const action = tag.split ? "Unsplit" : "Split";
    return [
      tagChip(tag.name), number(tag.count), number(tag.writes_per_second),
      [tag.groups.join(", "), " ", tag.split && badge("busy", "split")],
      h("button.small", { type: "button", "aria-label": `${action} ${tag.name}`, "data-key": tag.id, onclick: () => toggleSplit(tag) }, action),
    ];
  }));
}

function jobTable(jobs) {
  if (jobs.length === 0) return empty("No jobs", "Merges, deletions and rebalances leave their long work to jobs.");
  const running = jobs.filter(({ state }) => state === "running");
  // Jobs run in order, so the oldest that is running is the one at work.
  const shown = [...running.toReversed(), ...jobs.filter(({ state }) => state !== "running")].slice(0, jobsShown);
  return [
    table("Jobs", ["Job", "State", "Created"], shown.map((job) => [
      [capitalized(job.kind.replaceAll("_", " ")), job.namespace && h("small", {}, "in ", h("bdi", {}, job.namespace)), job.error && h("small.error", {}, job.error)],
      job.state === "running"
        ? h("span.measure", {}, bar(job.progress), `${Math.floor(job.progress * 100)}%`)
        : badge(jobTones[job.state] ?? "plain", job.state),
      moment(job.created_at),
    ])),
    jobs.length > shown.length && h("p.muted", {}, `And ${number(jobs.length - shown.length)} more.`),
  ];
}
