// The pieces that views are made of.

import { link, reload } from "./address.js";
import { fill, h, region } from "./dom.js";
import { askForKey } from "./key.js";
import { term } from "./query.js";

export const heading = (title, about, ...controls) =>
  h("div.heading", {}, h("div", {}, h("h1", {}, title), h("p.muted", {}, about)), controls);

export const card = (title, ...content) => h("section.card.stack", {}, h("h2", {}, title), content);
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));
export const notice = (tone, ...content) => h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, content);
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

export const textInput = (id, attributes) =>
  h("input", { id, type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** Labels an input, or the combobox around one. */
export const field = (label, control) =>
  h("div.field", {}, h("label", { for: (control.querySelector("input") ?? control).id }, label), control);

export function form(submit, ...controls) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form.row", { onsubmit }, controls);
}

export const searchLink = (name) => link("search", { q: term(name) });
export const tagChip = (name) => h("a.chip", { href: searchLink(name), "data-key": `chip ${name}` }, h("bdi", {}, name));

/** Makes a bar that is filled to a share between 0 and 1. The figure itself must stand beside it. */
export function bar(share) {
  const element = h("span.bar", { "aria-hidden": "true" });
  element.style.setProperty("--share", share);
  return element;
}

/** Lists figures, given as an object from label to value. */
export const figures = (values) =>
  h("dl.figures", {}, Object.entries(values).map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));

/** Makes a table, whose rows are lists of cells, the first of which names the row. It scrolls if it must. */
export const table = (label, columns, rows) =>
  h("div.scroll", { role: "group", "aria-label": label, tabindex: 0, "data-key": label },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
      h("tbody", {}, rows.map(([first, ...rest]) =>
        h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)))))));

export const pageNumber = (parameters) => Math.max(1, Number.parseInt(parameters.page, 10) || 1);

export function pager(view, parameters, page, hasNext) {
  const step = (label, rel, to) => to
    ? h("a.button", { href: link(view, { ...parameters, page: to }), rel, "data-key": rel }, label)
    : h("span.button", { role: "link", "aria-disabled": "true" }, label);
  return (page > 1 || hasNext) && h("nav.pager", { "aria-label": "Pages" },
    step("Previous", "prev", page - 1), h("span.muted", {}, `Page ${page}`), step("Next", "next", hasNext && page + 1));
}

/** Shows a failure. If another key could mend it, it offers to take one and then calls retry. */
export function failure(error, retry = reload) {
  const onclick = async () => (await askForKey()) && retry();
  return notice("bad", h("span", {}, error.message),
    error.needsKey && h("button", { type: "button", onclick }, error.status === 401 ? "Enter a key" : "Use another key"));
}

/** Fills a region with what `render` resolves to, or with its failure. The old content stays until then. */
export async function load(container, signal, render) {
  container.setAttribute("aria-busy", "true");
  const content = await render().catch((error) => failure(error));
  if (signal.aborted) return;
  container.removeAttribute("aria-busy");
  fill(container, content);
}

/** Makes a place for the outcome of actions. They run in the order given, and each shows what it resolves to. */
export function outcome() {
  const element = region("div.outcome.stack", { "aria-live": "polite" });
  let last = Promise.resolve();
  function run(action) {
    last = last.then(async () => {
      element.setAttribute("aria-busy", "true");
      const content = await action().catch((error) => failure(error, () => run(action)));
      element.removeAttribute("aria-busy");
      fill(element, content);
    });
  }
  return { element, run, clear: () => run(async () => null) };
}

/** Makes the button that carries out a previewed change. A second click does nothing. */
export function confirmButton(tone, label, confirm) {
  const button = h(`button.${tone}`, { type: "button" }, label);
  button.addEventListener("click", confirm, { once: true });
  return button;
}
