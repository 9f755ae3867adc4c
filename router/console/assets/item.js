// The view that tags one item. Each change is saved at once.

import { go, link } from "./address.js";
import { completeTag, fresh, post, segment, write } from "./api.js";
import { combobox } from "./combobox.js";
import { announce, fill, h, region } from "./dom.js";
import { quoted } from "./format.js";
import { badge, card, empty, field, form, heading, load, notice, outcome, searchLink, textInput } from "./parts.js";

const suggestedTags = 10;

export function itemView() {
  const input = textInput("item-id", { placeholder: "PROJ-9", required: true, "data-start": true });
  const editor = region();
  return {
    content: [
      heading("Tag an item", "Open an item by its id. A new id makes a new item."),
      h("div.narrow", {}, form(() => go(link("item", { id: input.value })), field("Item id", input), h("button", {}, "Open"))),
      editor,
    ],
    async show({ id = "" }, signal) {
      input.value = id;
      await load(editor, signal, async () => {
        if (!id) return h("div.card", {}, empty("No item is open", "Enter an id, or pick an item from a ", h("a", { href: link("search") }, "search"), "."));
        const { items } = await post("/v1/batch/get", { content_ids: [id] }, { signal });
        return itemEditor(id, items[0], signal);
      });
      if (document.activeElement === input) editor.querySelector("#add-tag")?.focus();
    },
  };
}

function itemEditor(id, first, signal) {
  const nameInput = textInput("add-tag", { placeholder: "Existing or new", required: true });
  const snippetInput = h("textarea", { id: "snippet", rows: 3, dir: "auto" }, first.snippet);
  const facts = h("span.chips", {});
  const tags = region("div.chips.large", { id: "item-tags" });
  const suggestions = region("div.chips.large", { id: "suggestions" });
  const result = outcome();
  let suggesting;

  function render(item) {
    fill(facts, item.exists === false ? badge("warn", "New item") : [
      item.service && badge("plain", item.service), item.scope && badge("plain", `scope ${item.scope}`), badge("plain", `version ${item.version}`),
    ]);
    fill(tags, item.tags.length === 0 ? h("span.muted", {}, "No tags yet.") : item.tags.map(({ name }) =>
      h("span.chip", {}, h("a", { href: searchLink(name) }, h("bdi", {}, name)),
        h("button", { type: "button", "aria-label": `Remove ${name}`, onclick: () => detach(name) }, "×"))));
    suggesting?.abort();
    suggesting = new AbortController();
    suggest(AbortSignal.any([signal, suggesting.signal]));
  }

  const suggest = (signal) => load(suggestions, signal, async () => {
    const found = await post("/v1/suggest", { content_id: id, limit: suggestedTags, ...fresh() }, { signal });
    if (found.tags.length === 0) return h("span.muted", {}, "Nothing to suggest yet.");
    return found.tags.map(({ name }, i) =>
      h("button.chip.suggestion", { type: "button", "aria-label": `Add ${name}`, "data-key": i, onclick: () => attach(name) }, h("bdi", {}, name)));
  });

  const save = async (method, suffix, change) => render(await write(method, `/v1/content/${segment(id)}${suffix}`, change));

  const attach = (name) => result.run(async () => {
    await save("PATCH", "/tags", { add: [name] }).catch((error) => {
      nameInput.value ||= name; // to be corrected, or sent again
      throw error;
    });
    announce(`Added ${quoted(name)}`);
  });

  // The input is emptied at once, so that the next name can be typed while this one is saved.
  function attachTyped() {
    attach(nameInput.value);
    nameInput.value = "";
  }

  const detach = (name) => result.run(async () => {
    await save("PATCH", "/tags", { remove: [name] });
    return notice("good", h("span", {}, `Removed ${quoted(name)}.`), h("button", { type: "button", onclick: () => attach(name) }, "Undo"));
  });

  const saveSnippet = () => result.run(async () => {
    await save("PUT", "", { snippet: snippetInput.value });
    return notice("good", "Saved the snippet.");
  });

  render(first);
  return h("div.columns", {},
    h("section.card.stack", {},
      h("div.row.apart", {}, h("h2.id", {}, h("bdi", {}, id)), facts),
      tags,
      form(attachTyped,
        field("Add a tag", combobox(nameInput, (signal) => completeTag(nameInput.value, signal))), h("button.primary", {}, "Add")),
      form(saveSnippet, field("Snippet", snippetInput), h("button", {}, "Save")),
      result.element),
    card("Suggested tags", h("p.muted", {}, "From this item’s snippet and tags, and from similar items."), suggestions));
}
