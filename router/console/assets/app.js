// Shows the view that the address names.
//
// A view is a function that returns `{content, show}`. It is called when the view or the namespace
// changes. `show(parameters, signal)` is called for each address, and the signal ends with that address.

import { current, go, link, reload } from "./address.js";
import { get } from "./api.js";
import { clusterView } from "./cluster.js";
import { combobox } from "./combobox.js";
import { byId, fill, h } from "./dom.js";
import { itemView } from "./item.js";
import { currentKey, setKey } from "./key.js";
import { field, form, textInput } from "./parts.js";
import { popularView } from "./popular.js";
import { searchView } from "./search.js";
import { tagsView } from "./tags.js";

const views = new Map([
  ["search", { title: "Search", open: searchView }],
  ["item", { title: "Tag an item", open: itemView }],
  ["tags", { title: "Tags", open: tagsView }],
  ["popular", { title: "Popular", open: popularView }],
  ["cluster", { title: "Cluster", open: clusterView }],
]);
const namespacesListed = 12;

const main = byId("main");
const namespaceInput = textInput("namespace", { placeholder: "default" });
const forgetButton = h("button", { id: "forget-key", type: "button", onclick: forgetKey }, "Forget key");
let shown, showing;

function route() {
  const { view, namespace, parameters } = current();
  const name = views.has(view) ? view : "search";
  showing?.abort();
  showing = new AbortController();
  if (shown?.name !== name || shown.namespace !== namespace) open(name, namespace);
  namespaceInput.value = namespace;
  shown.show(parameters, showing.signal);
}

function open(name, namespace) {
  const view = views.get(name);
  shown = { name, namespace, ...view.open() };
  document.title = `${view.title} · tagshard`;
  fill(byId("views"), [...views].map(([other, { title }]) =>
    h("a", { href: link(other), "aria-current": other === name && "page" }, title)));
  fill(main, shown.content);
  (main.querySelector("[data-start]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

// Only an admin may list namespaces. Anyone else types the name.
async function findNamespaces(signal) {
  const { namespaces } = await get("/admin/v1/namespaces", {}, { signal, quiet: true });
  const typed = namespaceInput.value === shown.namespace ? "" : namespaceInput.value.toLowerCase();
  return namespaces.filter(({ name }) => name.toLowerCase().includes(typed))
    .slice(0, namespacesListed).map(({ name, items }) => ({ name, count: items }));
}

function forgetKey() {
  setKey("");
  shown = null; // what the key revealed goes with it
  reload();
}

function showKeyState() {
  forgetButton.hidden = !currentKey();
  namespaceInput.placeholder = currentKey() ? "key’s default" : "default";
}

function focusOnSlash(event) {
  const input = main.querySelector("input");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !input || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  input.focus();
  input.select();
}

fill(byId("session"),
  form(() => go(link(shown.name, {}, namespaceInput.value.trim())), field("Namespace", combobox(namespaceInput, findNamespaces))),
  forgetButton);
// A name that was typed but not entered must not pass for the namespace in use.
namespaceInput.addEventListener("blur", () => (namespaceInput.value = shown.namespace));
byId("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", focusOnSlash);
addEventListener("keychange", showKeyState);
addEventListener("hashchange", route);
showKeyState();
route();
