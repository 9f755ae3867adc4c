// The view that lists tags, with the chosen one beside the list.

import { current, go, link } from "./address.js";
import { fresh, get, segment } from "./api.js";
import { h, region } from "./dom.js";
import { number, quoted } from "./format.js";
import { tagEditor } from "./manage.js";
import { empty, field, form, heading, load, pageNumber, pager, textInput } from "./parts.js";

const pageSize = 15;

export function tagsView() {
  const input = textInput("prefix", { placeholder: "Start of a name", "data-start": true, oninput: filter });
  const list = region("div", { id: "tag-list" });
  const editor = region("div.stack", { id: "tag-editor" });
  // The editor is kept while the list changes, so that nothing typed in it is lost.
  let editorId = null;

  function filter() {
    go(link("tags", { prefix: input.value, id: current().parameters.id }), { replace: true });
  }

  // After a merge, the editor shows the tag that remains.
  function follow({ id }) {
    editorId = id;
    go(link("tags", { ...current().parameters, id }), { replace: true });
  }

  async function showEditor(id, signal) {
    editorId = null;
    await load(editor, signal, async () => {
      const tag = id && (await get(`/v1/tags/${segment(id)}`, fresh(), { signal }));
      editorId = id;
      if (!tag) return h("div.card", {}, empty("No tag is chosen", "Pick one from the list to rename it, or to merge it into another."));
      const cards = tagEditor(tag, (changed) => cards[0].isConnected && follow(changed));
      return cards;
    });
    // The editor comes after the whole list, both for the Tab key and on a narrow screen.
    if (id && list.contains(document.activeElement)) editor.focus();
  }

  return {
    content: [
      heading("Tags", "Rename a tag, or merge two that mean the same."),
      h("div.columns.list-first", {},
        h("section.card.flush", { "aria-label": "All tags" }, h("div.card-head", {}, form(filter, field("Filter", input))), list),
        editor),
    ],
    show(parameters, signal) {
      const { prefix = "", id = "" } = parameters;
      if (input.value !== prefix) input.value = prefix;
      load(list, signal, () => listTags(parameters, signal));
      if (id !== editorId) showEditor(id, signal);
    },
  };
}

async function listTags(parameters, signal) {
  const prefix = parameters.prefix?.trimStart();
  const page = pageNumber(parameters);
  const found = await get("/v1/tags", { prefix, page, limit: pageSize, ...fresh() }, { signal });
  return [
    found.tags.length === 0 && empty("No tags", prefix ? `No name starts with ${quoted(prefix)}.` : "Tagging an item creates its tags."),
    h("ul.tag-list", {}, found.tags.map(({ id, name, count }) =>
      h("li", {}, h("a", { href: link("tags", { ...parameters, id }), "aria-current": id === parameters.id && "true", "data-key": id },
        h("bdi", {}, name), h("span.count", {}, number(count)))))),
    pager("tags", parameters, page, found.next_page),
  ];
}
