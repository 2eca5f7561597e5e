// A table of named rows that a reader can sort and search.

const MOST_UNSEARCHED = 16;
const byName = new Intl.Collator("en", { numeric: true }).compare;

// A score that does not exist goes last, whichever way the column is sorted.
function byColumn(key, sign) {
  if (key === "name") return (a, b) => sign * byName(a.name, b.name);
  return (a, b) => isNaN(a[key]) - isNaN(b[key]) || sign * (a[key] - b[key]) || 0;
}

// `columns` has a title and a format for each key. The `score` sorts at first, and gets a bar.
function sortableTable(entries, columns, score) {
  const line = (entry) =>
    html(
      "tr",
      {},
      Object.entries(columns).map(([key, [, format]]) => html("td", {}, format(entry[key]))),
      html("td.wide", {}, bar(Math.max(0, entry[score] || 0))),
    );
  const rows = entries.map((entry) => ({ ...entry, element: line(entry) }));
  const body = html("tbody");
  const headings = {};

  const sortBy = (key) => {
    const sign = headings[key].ariaSort === "ascending" ? -1 : 1;
    for (const heading of Object.values(headings)) heading.ariaSort = null;
    headings[key].ariaSort = sign > 0 ? "ascending" : "descending";
    body.replaceChildren(...rows.sort(byColumn(key, sign)).map((row) => row.element));
  };
  const oninput = ({ target }) => {
    const sought = target.value.toLowerCase();
    for (const row of rows) row.element.hidden = !row.name.toLowerCase().includes(sought);
  };

  for (const [key, [title]] of Object.entries(columns))
    headings[key] = html("th", {}, html("button", { onclick: () => sortBy(key) }, title));
  sortBy(score);
  const head = html("thead", {}, html("tr", {}, Object.values(headings), html("th.wide")));
  const [noun] = columns.name;
  const placeholder = `Find a ${noun.toLowerCase()}`;
  const search = { type: "search", placeholder, "aria-label": noun, oninput };
  return {
    table: html("div.scrolls.long", {}, html("table.list", {}, head, body)),
    control: rows.length > MOST_UNSEARCHED && html("input", search),
  };
}
