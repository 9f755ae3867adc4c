// The address's fragment holds the view, the namespace and the view's parameters, as in
// #search?ns=acme&q=bug. So links and the Back button work, and opening one only ever reads.

export function current() {
  const [view, ...query] = location.hash.slice(1).split("?");
  const { ns: namespace = "", ...parameters } = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { view, namespace, parameters };
}

/** Returns a query string with its "?", or nothing. Empty values are left out. */
export function queryString(parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

export const link = (view, parameters = {}, ns = current().namespace) => `#${view}${queryString({ ns, ...parameters })}`;

/** Follows a link. Unlike a click, it also reloads the view that is already shown. */
export function go(href, { replace = false } = {}) {
  history[replace || href === location.hash ? "replaceState" : "pushState"](null, "", href);
  reload();
}

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));
