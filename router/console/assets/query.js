// Edits queries as text. The server parses them; this only finds where terms start and end.

// A quoted name, which may still lack its closing quote; a bracket or minus; or a word.
const tokenPattern = /"(?:[^"\\]|\\.?)*"?\*?|[()-]|[^\s()]+/g;

/** Writes a tag's name as a term. */
export function term(name) {
  const needsQuotes = /[\s()"*]|^-|^(and|or|not)$/i.test(name);
  return needsQuotes ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;
}

/** Finds the name that is being typed at the caret, as `{start, end, text}`. */
export function nameAt(query, caret) {
  for (const { 0: token, index: start } of query.matchAll(tokenPattern)) {
    const end = start + token.length;
    if (caret <= start || caret > end) continue;
    if (/^[()-]$|^(AND|OR|NOT)$|\*$/.test(token)) return null;
    return { start, end, text: unquote(token) };
  }
  return null;
}

function unquote(token) {
  return token.startsWith('"') ? token.replace(/\\(.)|"/g, "$1") : token;
}

/** Returns a query for the items that match both a query and one more term. */
export function narrow(query, more) {
  let depth = 0;
  for (const token of query.match(tokenPattern) ?? []) {
    depth += (token === "(") - (token === ")");
    // AND binds tighter, so without brackets the term would narrow only the last alternative.
    if (depth === 0 && token.toUpperCase() === "OR") return `(${query.trim()}) ${more}`;
  }
  return `${query.trim()} ${more}`.trim();
}
