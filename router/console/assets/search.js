// The search view: a query, its matches a page at a time, and the tags among them.

import { go, link } from "./address.js";
import { completeTag, fresh, post } from "./api.js";
import { combobox } from "./combobox.js";
import { announce, h, region } from "./dom.js";
import { counted, number, quoted } from "./format.js";
import { bar, card, empty, form, heading, load, notice, pageNumber, pager, tagChip, textInput } from "./parts.js";
import { nameAt, narrow, term } from "./query.js";

const pageSize = 20;
const relatedTags = 14;
const tagsPerHit = 12;

export function searchView() {
  const input = textInput("query", {
    "aria-label": "Query", "aria-describedby": "syntax", placeholder: "Type one or more tags", "data-start": true,
  });
  const results = region("div.stack", { id: "results" });
  const typedName = () => nameAt(input.value, input.selectionStart);
  const submit = () => go(link("search", { q: input.value.trim() }));

  async function findTags(signal) {
    const typed = typedName();
    return typed || !input.value.trim() ? completeTag(typed?.text, signal) : [];
  }

  function complete(name) {
    const { start, end } = typedName() ?? { start: input.selectionStart, end: input.selectionStart };
    input.setRangeText(term(name) + (end === input.value.length ? " " : ""), start, end, "end");
    submit();
  }

  return {
    content: [
      heading("Search", "Find items by their tags, newest first."),
      h("div.query", { role: "search" },
        form(submit, combobox(input, findTags, complete), h("button.primary", {}, "Search")), syntaxHelp()),
      results,
    ],
    show(parameters, signal) {
      const q = parameters.q ?? "";
      if (input.value.trim() !== q) input.value = q;
      if (results.contains(document.activeElement)) scrollTo(0, 0);
      load(results, signal, () => search(q, pageNumber(parameters), signal));
    },
  };
}

function syntaxHelp() {
  const examples = { "a b": "both", "a OR b": "either", "-a": "without", "a*": "prefix", '"a b"': "one name", "( )": "grouping" };
  return h("p.syntax", { id: "syntax" },
    Object.entries(examples).map(([example, meaning]) => h("span", {}, h("code", {}, example), ` ${meaning}`)));
}

async function search(q, page, signal) {
  const found = await post("/v1/search", { q, page, limit: pageSize, count: true, related: relatedTags, ...fresh() }, { signal });
  const hits = found.content_items;
  // A search does not return its items' tags.
  const { items } = hits.length > 0
    ? await post("/v1/batch/get", { content_ids: hits.map((hit) => hit.content_id) }, { signal })
    : { items: [] };
  const total = counted(found.count, "item");
  const before = (page - 1) * pageSize;
  announce(total);
  return [
    found.unknown_tags.length > 0 && notice("warn", `No tag is named ${found.unknown_tags.map(quoted).join(" or ")}.`),
    found.count === 0 ? nothingFound(q) : h("div.columns", {},
      h("section.card.flush", {},
        h("div.card-head", {}, h("h2", { id: "total" }, total),
          hits.length > 0 && h("span.muted", {}, `Showing ${number(before + 1)}–${number(before + hits.length)}`)),
        h("ol.hits", {}, hits.map((hit, i) => hitRow(hit, items[i].tags))),
        pager("search", { q }, page, found.next_page)),
      relatedCard(q, found)),
  ];
}

const nothingFound = (q) => h("div.card", {}, q
  ? empty("No items match", "Remove a term, or join terms with OR.")
  : empty("This namespace has no items yet",
    h("a", { href: link("item") }, "Tag an item"), ", or load a file with ", h("code", {}, "tagshard import"), "."));

const hitRow = ({ content_id: id, service, snippet }, tags) =>
  h("li", {},
    h("div.hit-title", {},
      h("a.id", { href: link("item", { id }) }, h("bdi", {}, id)),
      h("bdi.snippet", {}, snippet),
      service && h("bdi.service", {}, service)),
    h("div.chips", {}, tags.slice(0, tagsPerHit).map(({ name }) => tagChip(name)),
      tags.length > tagsPerHit && h("span.muted", {}, `and ${number(tags.length - tagsPerHit)} more`)));

function relatedCard(q, { related = [], count: total }) {
  const narrowed = (more) => link("search", { q: narrow(q, more) });
  const row = ({ name, count }) => {
    const label = [h("bdi", { title: name }, name), h("span.count", {}, number(count)), bar(count / total)];
    // A tag that every match has cannot narrow the search.
    if (count === total) return h("li", {}, h("span.facet", {}, label));
    return h("li", {},
      h("a.facet", { href: narrowed(term(name)) }, label),
      h("a.without", { href: narrowed(`-${term(name)}`), "aria-label": `Not ${name}` }, "not"));
  };
  return card(q ? "Related tags" : "Top tags",
    h("p.muted", {}, related.length > 0 ? "Pick one to narrow the search." : "These items have no tags."),
    h("ul.related", {}, related.map(row)));
}
