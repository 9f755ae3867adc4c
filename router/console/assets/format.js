// Numbers and times as text. The console is in English, and so are they.

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const dateTime = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const sizeUnits = ["kB", "MB", "GB", "TB"];

export const number = (n) => plain.format(n);
export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const moment = (rfc3339) => dateTime.format(new Date(rfc3339));

export function size(bytes) {
  const unit = Math.max(0, sizeUnits.findLastIndex((_, i) => bytes >= 1000 ** (i + 1)));
  return `${number(bytes / 1000 ** (unit + 1))} ${sizeUnits[unit]}`;
}

/** Isolates a name, so that a right-to-left one cannot reorder the sentence around it. */
export const quoted = (name) => `“\u2068${name}\u2069”`;
