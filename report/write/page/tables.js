// One table at a time: sorted by a column, narrowed by the search box, with rows that open.

const numeric = (title, value, format, width = 90) => ({ title, value, show: (row) => format(value(row)), width, numeric: true });
const textual = (title, value, width = null) => ({ title, value, show: value, width });

const COLUMNS = {
  name: textual("Name", shortName),
  id: { ...textual("ID", (row) => row.id ?? "", 86), mono: true },
  shapes: { ...textual("Shape", (row) => row.shapes), mono: true },
  heaviest: { ...textual("Heaviest shape", (row) => row.shapes), mono: true },
  process: textual("Process", (row) => row.shapes, 220),
  bucket: {
    ...textual("Bucket", (row) => row.bucket, 180),
    show: (row) => [html("span", { class: "dot", style: `background:${bucketColor(row.bucket)}` }), row.bucket],
  },
  time: { ...numeric("GPU time", (row) => row.ns, time, data.sampling ? 160 : 108), show: gpuTime },
  waited: numeric("Host time", (row) => row.ns, time, 112),
  open: numeric("Host time", (row) => row.hostNs, time, 112),
  share: numeric("Share", shareOfGpu, share, 72),
  calls: numeric("Calls", (row) => row.calls, count, 100),
  launches: numeric("Launches", (row) => row.calls, count, 104),
  count: numeric("Count", (row) => row.count, count, 112),
  distinct: numeric("Shapes", (row) => row.distinct || null, count, 80),
  sizes: { ...numeric("T", (row) => row.curve?.points.at(-1).max, null, 130), show: (row) => row.sizes },
  nodes: numeric("Nodes", (row) => row.nodes, count),
  bytes: numeric("Bytes", (row) => row.bytes, bytes),
  mean: numeric("Per call", (row) => (known(row.ns) ? row.ns / row.calls : null), time),
  p50: numeric("p50", (row) => row.p50, time),
  p99: numeric("p99", (row) => row.p99, time),
  max: numeric("Max", (row) => row.max, time),
  efficiency: { ...numeric("Efficiency", (row) => row.efficiency.share, null, 176), show: (row) => row.efficiency.text },
};
COLUMNS.itsEfficiency = { ...COLUMNS.efficiency, title: "Its efficiency" };

const PAGE_ROWS = 50;
const DETAIL_PADDING = 34;
const view = { table: "families", sort: null, descending: true, shown: PAGE_ROWS };

const idLink = (id) => html("button", { class: "link mono", onclick: () => showRow(id) }, id);
const heading = (title, content) => [html("h3", {}, title), content];
const textBlock = (title, text) => (text ? heading(title, html("pre", {}, text)) : []);

function pairsBlock(title, pairs) {
  if (!pairs?.length) return [];
  const line = ([name, value], index) => html("tr", {}, html("td", {}, name ?? `${index}`), html("td", {}, value));
  return heading(title, html("table", { class: "mono" }, pairs.map(line)));
}

function partsBlock(title, parts) {
  if (!parts?.rows.length) return [];
  const line = (part) =>
    html(
      "tr",
      {},
      html("td", {}, part.id && idLink(part.id)),
      html("td", { class: "number" }, gpuTime(part)),
      html("td", { class: "number" }, `${count(part.calls)} \u00d7`),
      html("td", { title: fullName(part) }, shortName(part)),
      html("td", { class: part.shapes?.length < 40 ? "whole" : null }, part.shapes),
    );
  const which = parts.all > parts.rows.length ? `: the heaviest ${parts.rows.length} of ${count(parts.all)}` : "";
  return heading(title + which, html("table", { class: "mono" }, parts.rows.map(line)));
}

function stacksBlock(stacks) {
  if (!stacks?.length) return [];
  const stack = (index, place) => {
    const [innermost, ...callers] = data.stacks[index].map((frame) => data.frames[frame]);
    const rest = html("pre", {}, callers.join("\n"));
    return html("details", { open: place ? null : "" }, html("summary", { class: "mono" }, innermost), rest);
  };
  return [html("h3", {}, "Called from (innermost first)"), ...stacks.map(stack)];
}

function detailOf(row) {
  const commands = row.id && `khook show ${row.id}${"of".includes(row.id[0]) ? `\nkhook repro ${row.id}` : ""}`;
  const curve = hasCurve(row) ? curveBlock(row, byId("table").clientWidth - DETAIL_PADDING) : [];
  return [
    ...textBlock("Name", fullName(row)),
    ...textBlock("Efficiency", row.efficiency?.sentence),
    ...curve,
    ...pairsBlock("Arguments", row.arguments),
    ...pairsBlock("Outputs", row.outputs),
    ...pairsBlock("Notes and library calls", row.notes),
    ...textBlock("Within", row.within),
    ...partsBlock("Kernels", row.launches),
    ...partsBlock("Operators by shape", row.callers),
    ...stacksBlock(row.stacks),
    ...textBlock("Next", commands),
  ];
}

function rowElement(row, columns) {
  const toggle = () => {
    const open = element.getAttribute("aria-expanded") === "true";
    element.setAttribute("aria-expanded", !open);
    if (open) element.nextSibling.remove();
    else element.after(html("tr", { class: "detail" }, html("td", { colspan: columns.length }, detailOf(row))));
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  };
  const cell = (column) => {
    let style = column.mono ? "mono" : null;
    if (column.numeric) style = "number";
    return html("td", { class: style, title: column.width ? null : column.value(row) }, column.show(row));
  };
  const attributes = { class: "row", tabindex: 0, "aria-expanded": false, onclick: toggle, onkeydown };
  const element = html("tr", attributes, columns.map(cell));
  return element;
}

function headerCell(column) {
  const onclick = () => {
    view.descending = view.sort === column ? !view.descending : Boolean(column.numeric);
    view.sort = column;
    drawTable();
  };
  const direction = view.descending ? "descending" : "ascending";
  return html(
    "th",
    {
      class: column.numeric ? "number" : null,
      style: column.width && `width:${column.width}px`,
      "aria-sort": view.sort === column ? direction : null,
    },
    html("button", { onclick }, column.title),
  );
}

// What is unknown comes last in both directions.
function compareRows(left, right) {
  const [a, b] = [view.sort.value(left), view.sort.value(right)];
  if (view.sort.numeric && !(known(a) && known(b))) return known(b) - known(a);
  const order = view.sort.numeric ? a - b : a.localeCompare(b, "en", { numeric: true });
  return view.descending ? -order : order;
}

function matchingRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return data.tables[view.table].rows.filter((row) => {
    row.searched ??= [fullName(row), row.id, row.bucket, row.shapes, row.arguments].join(" ").toLowerCase();
    return words.every((word) => row.searched.includes(word));
  });
}

function drawFooter(rows) {
  const table = data.tables[view.table];
  const showMore = () => {
    view.shown *= 4;
    drawTable();
  };
  const parts = rows.length ? [] : ["Nothing matches. "];
  if (rows.length > view.shown) parts.push(`${count(view.shown)} of ${count(rows.length)} rows. `);
  if (table.all > table.rows.length)
    parts.push(`This page holds the heaviest ${count(table.rows.length)} of ${count(table.all)}. `);
  if (rows.length > view.shown) parts.push(html("button", { class: "link", onclick: showMore }, "Show more"));
  byId("more").replaceChildren(...parts);
}

function drawTable() {
  const columns = data.tables[view.table].columns.split(" ").map((name) => COLUMNS[name]);
  if (!columns.includes(view.sort)) [view.sort, view.descending] = [columns.find((column) => column.numeric), true];
  const rows = matchingRows().sort(compareRows);
  byId("table").replaceChildren(
    html("thead", {}, html("tr", {}, columns.map(headerCell))),
    html("tbody", {}, rows.slice(0, view.shown).map((row) => rowElement(row, columns))),
  );
  drawFooter(rows);
}

function showTable(name, search = "", scroll = false) {
  const tab = ([key, { title }]) =>
    html("button", { "aria-pressed": key === name, onclick: () => showTable(key) }, title);
  const tabs = Object.entries(data.tables).filter(([, table]) => table.title && table.all);
  byId("tabs").replaceChildren(...tabs.map(tab));
  byId("search").value = search;
  Object.assign(view, { table: name, shown: PAGE_ROWS });
  drawTable();
  if (scroll) byId("tables").scrollIntoView();
}

function showRow(id) {
  showTable({ k: "kernels", g: "graphs", f: "families" }[id[0]] ?? "shapes", id);
  byId("table").querySelector(".row")?.click();
  byId("tables").scrollIntoView();
}
