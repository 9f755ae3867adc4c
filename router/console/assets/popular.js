// The chart of the tags that were attached most often in a period.

import { link } from "./address.js";
import { fresh, get } from "./api.js";
import { fill, h, region } from "./dom.js";
import { number } from "./format.js";
import { bar, empty, heading, load, searchLink } from "./parts.js";

const periods = new Map([["1h", "Hour"], ["24h", "Day"], ["7d", "Week"], ["30d", "30 days"], ["all", "All time"]]);
const chartedTags = 20;

export function popularView() {
  const choice = region("nav.segments", { "aria-label": "Period" });
  const chart = region("div.card", { id: "chart" });
  return {
    content: [heading("Popular", "The tags attached most often in a period, counting those still in place.", choice), chart],
    show({ period = "24h" }, signal) {
      fill(choice, [...periods].map(([other, label]) =>
        h("a", { href: link("popular", { period: other }), "aria-current": other === period && "true", "data-key": other }, label)));
      load(chart, signal, async () => {
        const { tags } = await get("/v1/tags/popular", { period, limit: chartedTags, ...fresh() }, { signal });
        return tags.length > 0 ? bars(tags) : nothingTagged(period);
      });
    },
  };
}

const bars = (tags) =>
  h("ol.chart", {}, tags.map(({ name, count }) =>
    h("li", {}, h("a", { href: searchLink(name), title: name, "data-key": name },
      h("bdi", {}, name), bar(count / tags[0].count), h("span.count", {}, number(count))))));

const nothingTagged = (period) => period === "all"
  ? empty("Nothing has been tagged", h("a", { href: link("item") }, "Tag an item"), " to see it here.")
  : empty("Nothing was tagged in this period",
    "Tags imported without a time count only for ", h("a", { href: link("popular", { period: "all" }) }, "all time"), ".");
