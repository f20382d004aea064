// Finds the line of an HTML file at which one of the page's elements was written, with no marks in the page.

/** Comments, and elements whose content is not the page's, are matched whole so that they are passed over. */
const START_TAG =
  /<!--.*?-->|<(script|style|textarea|template|noscript|title)\b([^>]*)>.*?<\/\1|<([a-z][^\s/>]*)((?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*)/gis;

/**
 * @param {string} attributes
 * @param {string} name
 */
function valueOf(attributes, name) {
  const found = attributes.match(new RegExp(`(?:^|[\\s"'])${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)'|(\\S+))`, "i"));
  return (found?.[1] ?? found?.[2] ?? found?.[3] ?? "").trim().split(/\s+/).join(" ");
}

/**
 * @param {string} html
 * @param {import("./places.mjs").Markup} clue
 * @returns {number | undefined} Nothing if a script may have made the element.
 */
export function lineOfMarkup(html, clue) {
  const sameTag = [...html.matchAll(START_TAG)]
    .filter((tag) => (tag[1] ?? tag[3])?.toLowerCase() === clue.tag.toLowerCase())
    .map((tag) => ({ at: tag.index, attributes: tag[2] ?? tag[4] }));
  const alike = sameTag.filter(
    ({ attributes }) =>
      valueOf(attributes, "id") === clue.id && (clue.id !== "" || valueOf(attributes, "class") === clue.classes),
  );
  let tag;
  if (alike.length === clue.alike.count) tag = alike[clue.alike.index];
  // Scripts change classes more often than they add elements.
  else if (sameTag.length === clue.sameTag.count) tag = sameTag[clue.sameTag.index];
  return tag && html.slice(0, tag.at).split("\n").length;
}
