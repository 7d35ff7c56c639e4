// Sorting, searching and paging. Users' text only ever goes into textContent.

const PAGE = 100;
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const everyRow = [...data.texts.status.codes.keys()];
const text = (name, row) => data.texts[name].values[data.texts[name].codes[row]];
const searchable = (words) => words.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const haystack = everyRow.map((row) => searchable(Object.keys(data.texts).map((n) => text(n, row)).join(" ")));
const namingKeys = data.keys.filter((key) => key === "group" || data.texts[key].values.length > 1);
const count = (number) => number.toLocaleString("en");

for (const quantity of data.quantities) {
  for (const part of ["estimate", "lower", "upper"]) quantity[part] = Float64Array.from(quantity[part], Number);
  quantity.infinite = new Set(quantity.infinite);
}

function element(tag, content, className = "") {
  return Object.assign(document.createElement(tag), { textContent: content, className });
}

// With two digits of the uncertainty, and at least three of the value.
function shown(quantity, row, part) {
  const value = quantity[part][row];
  const size = Math.floor(Math.log10(Math.abs(value))) + 1;
  const needed = size - Math.floor(Math.log10((quantity.upper[row] - quantity.lower[row]) / 4)) + 1;
  const digits = Math.min(Math.max(Number.isFinite(needed) ? needed : 0, size, 3), 8);
  const notation = value && (size < -4 || size > 13) ? "scientific" : "standard";
  const minimumSignificantDigits = Number.isInteger(value) ? 1 : digits;
  return value.toLocaleString("en", { notation, minimumSignificantDigits, maximumSignificantDigits: digits });
}

const estimateText = (q, row) => shown(q, row, "estimate") + (q.infinite.has(row) ? "*" : "");
const intervalText = (q, row) => `${shown(q, row, "lower")} to ${shown(q, row, "upper")}`;

function textColumn(name) {
  const { values, codes } = data.texts[name];
  let ranks;
  function rank(row) {
    if (!ranks) {
      const { compare } = new Intl.Collator("en", { numeric: true });
      ranks = new Float64Array(values.length);
      [...values.keys()].sort((a, b) => compare(values[a], values[b])).forEach((code, k) => (ranks[code] = k));
    }
    return text(name, row) ? ranks[codes[row]] : NaN;
  }
  return { name, className: `text ${name}`, rank, content: (row) => [text(name, row)].filter(Boolean) };
}

const statusColumn = {
  ...textColumn("status"),
  rank: (row) => data.statuses.indexOf(text("status", row)),
  content: (row) => [element("span", text("status", row), `badge ${text("status", row)}`)],
};
const columns = [
  ...data.keys.map(textColumn),
  statusColumn,
  ...data.quantities.map((q) => ({
    name: q.name,
    rank: (row) => q.estimate[row],
    content: (row) => (Number.isNaN(q.estimate[row]) ? [] : [estimateText(q, row), element("small", intervalText(q, row))]),
  })),
  textColumn("method"),
];

const view = { column: statusColumn, sign: 1, page: 0, sorted: [], found: [] };

// Rows without a value come last in either direction.
function sort() {
  const ranks = Float64Array.from(everyRow, (row) => view.sign * view.column.rank(row));
  const missing = (row) => Number.isNaN(ranks[row]);
  view.sorted = [...everyRow].sort((a, b) => missing(a) - missing(b) || ranks[a] - ranks[b] || a - b);
  for (const { heading } of columns) heading.removeAttribute("aria-sort");
  view.column.heading.setAttribute("aria-sort", view.sign > 0 ? "ascending" : "descending");
  search();
}

function search() {
  const words = searchable($("search").value).split(/\s+/);
  view.found = view.sorted.filter((row) => words.every((word) => haystack[row].includes(word)));
  showPage(0);
}

function showPage(page) {
  view.page = page;
  const [first, total] = [page * PAGE, view.found.length];
  const rows = view.found.slice(first, first + PAGE).map((row) => {
    const line = element("tr", "");
    for (const column of columns) {
      line.appendChild(element("td", "", column.className)).append(...column.content(row));
    }
    if (!text("message", row)) return [line];
    const message = element("tr", "", "message");
    Object.assign(message.insertCell(), { colSpan: columns.length }).append(element("div", text("message", row)));
    return [line, message];
  });
  $("rows").tBodies[0].replaceChildren(...rows.flat());
  $("position").textContent = total ? `${count(first + 1)} to ${count(first + rows.length)} of ${count(total)}` : "No row matches";
  $("previous").disabled = page === 0;
  $("next").disabled = first + PAGE >= total;
}

function showPlot() {
  const q = data.quantities[$("quantity").selectedIndex];
  const points = view.found
    .filter((row) => Number.isFinite(q.estimate[row]))
    .map((row) => ({
      row,
      name: namingKeys.map((key) => text(key, row)).filter(Boolean).join(" · "),
      ok: text("status", row) === "ok",
      estimate: q.estimate[row],
      lower: q.lower[row],
      upper: q.upper[row],
    }));
  $("logarithmic").disabled = points.some((point) => point.estimate <= 0);
  const pointAt = drawPlot($("plot"), points, $("logarithmic").checked && !$("logarithmic").disabled);
  const missing = view.found.length - points.length;
  const caption =
    `The ${q.words} with its interval, for ${count(points.length)} of ${count(everyRow.length)}; orange where the status is not ok.` +
    (missing ? ` Left out for want of a finite estimate: ${count(missing)}.` : "") +
    (view.found.length < everyRow.length ? " The search below narrows the plot too." : "") +
    (points.length > MOST_NAMED ? " Some are named; point at any to read it." : "");
  const describe = (p) => (p ? `${p.name}: ${estimateText(q, p.row)} (${intervalText(q, p.row)})` : caption);
  $("plot").onmousemove = (event) => ($("pointed").textContent = describe(pointAt(event.offsetY)));
  $("plot").onmouseleave = () => ($("pointed").textContent = caption);
  $("pointed").textContent = caption;
}

for (const column of columns) {
  column.heading = $("rows").tHead.rows[0].appendChild(element("th", "", column.className));
  column.heading.appendChild(element("button", column.name)).onclick = () => {
    Object.assign(view, { column, sign: view.column === column ? -view.sign : 1 });
    sort();
  };
}
$("previous").onclick = () => showPage(view.page - 1);
$("next").onclick = () => showPage(view.page + 1);
$("search").oninput = search;
sort();

$("across").hidden = !data.quantities.length;
if (data.quantities.length) {
  $("quantity").append(...data.quantities.map((q) => element("option", q.name)));
  $("quantity").onchange = $("logarithmic").onchange = window.onresize = showPlot;
  let pending;
  $("search").addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(showPlot, 250);
  });
  showPlot();
}
