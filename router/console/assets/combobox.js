// A text input with a list of completions. Focus stays in the input, as in ARIA's combobox pattern.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

const typingPauseMs = 80;

/**
 * Wraps an input that has an id. `find(signal)` resolves to options, each `{name, count}`.
 * `choose(name)` takes the one picked; by default it fills the input and submits its form.
 */
export function combobox(input, find, choose = submitWith(input)) {
  const list = h("ul.options", { id: `${input.id}-options`, role: "listbox", "aria-label": "Completions", tabindex: -1 });
  let options = [];
  let active = -1;
  let timer, finding;

  function show(found) {
    options = found;
    fill(list, options.map(({ name, count }, i) =>
      h("li", { id: `${list.id}-${i}`, role: "option", onclick: () => pick(i) },
        h("bdi", {}, name), count !== undefined && h("span.count", {}, number(count)))));
    list.hidden = options.length === 0;
    input.setAttribute("aria-expanded", String(!list.hidden));
    activate(-1);
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", String(i === active)));
    if (active < 0) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function cancel() {
    clearTimeout(timer);
    finding?.abort();
  }

  function open() {
    cancel();
    activate(-1);
    const { signal } = (finding = new AbortController());
    timer = setTimeout(async () => {
      // Completions are optional. Whatever is wrong is reported when the form is submitted.
      const found = await find(signal).catch(() => []);
      if (!signal.aborted) show(found);
    }, typingPauseMs);
  }

  function close() {
    cancel();
    show([]);
  }

  function pick(index) {
    const { name } = options[index];
    close();
    choose(name);
  }

  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    switch (event.key) {
      case "ArrowDown":
      case "ArrowUp":
        event.preventDefault();
        if (list.hidden) return open();
        return activate(event.key === "ArrowDown" ? (active + 1) % options.length : (active > 0 ? active : options.length) - 1);
      case "Enter":
        if (active < 0) return close();
        event.preventDefault();
        return pick(active);
      case "Escape":
        return close();
    }
  });
  input.addEventListener("input", open);
  input.addEventListener("click", open);
  input.addEventListener("blur", close);
  // A press on the list must not blur the input, which would close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());

  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  close();
  return h("div.combobox", {}, input, list);
}

const submitWith = (input) => (name) => {
  input.value = name;
  input.form.requestSubmit();
};
