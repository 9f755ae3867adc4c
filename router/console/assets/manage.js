// Renames one tag, or merges it into another.

import { completeTag, fresh, get, post, write } from "./api.js";
import { combobox } from "./combobox.js";
import { fill, h, region } from "./dom.js";
import { counted, moment, number, quoted } from "./format.js";
import { card, confirmButton, field, figures, form, notice, outcome, searchLink, textInput } from "./parts.js";

/** Returns the cards of a tag. `onChange(tag)` is called after each change. */
export function tagEditor(tag, onChange) {
  const summary = region("section.card.stack");
  const nameInput = textInput("new-name", { required: true });
  const renaming = outcome();
  const merging = outcome();
  // A preview holds for the names that it was made with.
  const targetInput = textInput("merge-into", { placeholder: "The tag that remains", required: true, oninput: merging.clear });

  function render() {
    fill(summary, describe(tag));
    nameInput.value = tag.name;
  }

  function adopt(changed) {
    tag = changed;
    render();
    onChange(tag);
  }

  const rename = () => renaming.run(async () => {
    const before = tag.name;
    adopt(await write("PATCH", `/v1/tags/${tag.id}`, { name: nameInput.value }));
    merging.clear();
    return notice("good", `Renamed ${quoted(before)} to ${quoted(tag.name)}.`);
  });

  const preview = () => merging.run(async () => {
    const name = targetInput.value;
    const [target] = (await get("/v1/tags", { name, ...fresh() })).tags;
    if (!target) return notice("bad", `No tag is named ${quoted(name)}. To give this tag that name, rename it.`);
    const source = tag;
    const counts = await post(`/v1/tags/${source.id}/merge`, { into: target.id, dry_run: true });
    return [
      mergeCounts(source, target, counts),
      notice("warn",
        h("span", {}, `${quoted(source.name)} becomes a synonym of ${quoted(target.name)}. A merge cannot be undone.`),
        confirmButton("danger", "Merge", () => merge(source, target))),
    ];
  });

  const merge = (source, target) => merging.run(async () => {
    const merged = await write("POST", `/v1/tags/${source.id}/merge`, { into: target.id });
    targetInput.value = "";
    renaming.clear();
    adopt(merged.tag);
    return notice("good", `Merged ${quoted(source.name)} into ${quoted(tag.name)}, which now has ${counted(merged.merged_count, "item")}.`);
  });

  const findTargets = async (signal) => (await completeTag(targetInput.value, signal)).filter(({ id }) => id !== tag.id);

  render();
  return [
    summary,
    card("Rename",
      h("p.muted", {}, "The tag keeps its items, id and synonyms. Its old name becomes free."),
      form(rename, field("New name", nameInput), h("button", {}, "Rename")), renaming.element),
    card("Merge",
      h("p.muted", {}, "This tag’s items get the other tag instead. You see the counts before anything changes."),
      form(preview, field("Merge into", combobox(targetInput, findTargets)), h("button", {}, "Preview")), merging.element),
  ];
}

const describe = ({ name, count, synonyms, created_by: creator, created_at: created }) => [
  h("div.row.apart", {},
    h("h2.title", {}, h("bdi", {}, name)),
    h("a", { href: searchLink(name) }, counted(count, "item"))),
  h("p.muted", {}, `Created ${moment(created)}`, creator && [" by ", h("bdi", {}, creator)]),
  synonyms.length > 0 && h("div.chips", {}, h("span.muted", {}, "Synonyms"), synonyms.map((synonym) => h("bdi.chip", {}, synonym))),
];

const mergeCounts = (source, target, counts) => figures({
  [`Items with ${quoted(source.name)}`]: number(counts.source_count),
  [`Items with ${quoted(target.name)}`]: number(counts.target_count),
  "With both": number(counts.source_count + counts.target_count - counts.merged_count),
  "After the merge": number(counts.merged_count),
});
