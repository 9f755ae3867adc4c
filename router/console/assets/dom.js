// Builds and replaces elements. A string only ever becomes a text node or an attribute's value.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Makes an element from "tag.class.class". Functions become listeners, and absent children are dropped. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const byId = (id) => document.getElementById(id);

/** Makes a container for `fill`. */
export const region = (selector = "div", attributes = {}) => h(selector, { ...attributes, tabindex: -1 });

/** Replaces a region's content. Focus passes to the element with the same data-key, or else to the region. */
export function fill(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...present(children));
  if (!focused) return;
  const key = focused.dataset.key;
  const successor = focused.isConnected ? focused : key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  (successor || container).focus({ preventScroll: true });
}

/** Says something to a screen reader. */
export function announce(text) {
  byId("announcer").textContent = text;
}
