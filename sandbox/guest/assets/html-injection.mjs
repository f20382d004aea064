// Puts a script at the start of a page as it streams by, and lets that script through the page's security policy.

/** What must stay before the script: a doctype that is not first puts the page in quirks mode. */
const PROLOGUE = /^(?:\xEF\xBB\xBF|\s|<!--.*?-->|<(?:!doctype|\?xml|html|head)(?:\s(?:"[^"]*"|'[^']*'|[^"'>])*)?>)*/is;
/** What follows may yet turn out to be more of the prologue. */
const UNDECIDED = /^(?:\xEF\xBB?|<[^>]{0,8}|<(?:!--|(?:!doctype|\?xml|html|head)\s).*)?$/is;
const UTF_16 = /^(\xFF\xFE|\xFE\xFF)/;
const LONGEST_PROLOGUE = 64 << 10;

/**
 * Works on bytes, so that the page's encoding does not matter, and adds no line, so that line numbers stay true.
 * @param {string} tag In ASCII.
 */
export function injecting(tag) {
  /** @param {AsyncIterable<Buffer>} chunks */
  return async function* (chunks) {
    /** @type {string | undefined} */
    let held = "";
    /** @type {(text: string, at: number) => Buffer} */
    const withTag = (text, at) =>
      Buffer.from(UTF_16.test(text) ? text : text.slice(0, at) + tag + text.slice(at), "latin1");
    /** @param {string} text */
    const prologueOf = (text) => PROLOGUE.exec(text)?.[0].length ?? 0;
    for await (const chunk of chunks) {
      if (held === undefined) {
        yield chunk;
        continue;
      }
      held += chunk.toString("latin1");
      const at = prologueOf(held);
      if (UNDECIDED.test(held.slice(at)) && held.length < LONGEST_PROLOGUE) continue;
      yield withTag(held, at);
      held = undefined;
    }
    if (held !== undefined) yield withTag(held, prologueOf(held));
  };
}

/**
 * @param {string} policy A `Content-Security-Policy`.
 * @param {string} host
 * @param {string} nonce
 */
export function admitScript(policy, host, nonce) {
  const directives = policy.split(";").map((directive) => directive.trim().split(/\s+/));
  /** @param {string} name */
  const find = (name) => directives.find(([each]) => each.toLowerCase() === name);
  /** @type {(name: string, added: (sources: string[]) => string[]) => void} */
  function widen(name, added) {
    const own = find(name);
    const sources = (own ?? find("default-src"))?.slice(1).filter((source) => source !== "'none'");
    if (!sources) return;
    if (own) directives.splice(directives.indexOf(own), 1);
    directives.push([name, ...sources, ...added(sources)]);
  }
  const folder = `${host}/@siesta/`;
  // A nonce would switch 'unsafe-inline' off, and 'strict-dynamic' admits nothing by its address.
  widen(find("script-src-elem") ? "script-src-elem" : "script-src", (sources) =>
    sources.includes("'strict-dynamic'") ? [`'nonce-${nonce}'`] : [folder],
  );
  widen("connect-src", () => [folder, `ws://${folder}`, `wss://${folder}`]);
  return directives
    .map((directive) => directive.join(" "))
    .filter(Boolean)
    .join("; ");
}
