// Numbers and times as text. The console is in English, and so are they.

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const dateTime = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const size = new Intl.NumberFormat("en", { style: "unit", unit: "megabyte", maximumSignificantDigits: 3 });

export const number = (n) => plain.format(n);
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const moment = (rfc3339) => dateTime.format(new Date(rfc3339));
export const megabytes = (bytes) => size.format(bytes / 1e6);

/** Isolates a name, so that a right-to-left one cannot reorder the sentence around it. */
export const quoted = (name) => `“\u2068${name}\u2069”`;
