// Memory over the run, and who holds it.

const MEMORY_CHART = { height: 200, left: 70, top: 12, bottom: 176 };
const memoryColor = (index) => KERNEL_COLORS[index % KERNEL_COLORS.length];

function memoryChart(lines, width) {
  const { height, left, top, bottom } = MEMORY_CHART;
  const end = Math.max(1, ...lines.map((line) => line.origin + line.binNs * line.bins.length));
  const highest = Math.max(4, ...lines.flatMap((line) => line.bins));
  const step = 2 ** Math.ceil(Math.log2(highest / 4));
  const steps = Math.ceil(highest / step);
  const x = (ns) => left + ((width - left - 2) * ns) / end;
  const y = (size) => bottom - ((bottom - top) * size) / (step * steps);
  const levels = Array.from({ length: steps + 1 }, (_, index) => index * step);
  const outline = (line) => line.bins.map((size, bin) => `V${y(size)}H${x(line.origin + (bin + 1) * line.binNs)}`).join("");
  const draw = (line, index) =>
    svg(
      "path",
      { fill: "none", stroke: memoryColor(index), "stroke-width": 2, d: `M${x(line.origin)},${bottom}${outline(line)}` },
      svg("title", {}, `${line.label}: up to ${bytes(Math.max(0, ...line.bins))}`),
    );
  return svg(
    "svg",
    { height, role: "img", "aria-label": "Memory held over the run" },
    levels.map((size) => svg("path", { class: "grid", d: `M${left},${y(size)}H${width}` })),
    levels.map((size) => label(left - 7, y(size) + 4, "end", bytes(size))),
    [0, 0.25, 0.5, 0.75, 1].map((part) => label(x(end * part), bottom + 15, ["start", "end"][part] ?? "middle", time(end * part))),
    lines.map(draw),
  );
}

function memoryTable({ rows, notes }) {
  const columns = [
    ["Kind", "", (row) => row.kind],
    ["Process", "", (row) => row.process],
    ["Held", "number", (row) => bytes(row.held_bytes)],
    ["Peak", "number", (row) => bytes(row.peak_bytes)],
    ["Allocator", "", (row) => row.allocator],
    ["Operator", "", (row) => row.operator],
    ["Module", "", (row) => row.module],
    ["Call site", "", (row) => row.stack],
  ].filter(([, , show]) => rows.some(show));
  const line = (tag, cell) => html("tr", {}, columns.map((column) => html(tag, { class: column[1] }, cell(column))));
  const table = html("table", {}, line("th", ([title]) => title), rows.map((row) => line("td", ([, , show]) => show(row))));
  return html("details", {}, html("summary", {}, "Who holds it"), html("div", { class: "scroll" }, table), notes.map(note));
}

function drawMemory() {
  const { lines } = data.memory;
  byId("memory-card").hidden = !lines.length;
  if (!lines.length) return;
  const labels = lines.map((line) => line.label);
  byId("memory").replaceChildren(
    memoryChart(lines, byId("memory").clientWidth),
    legendOf(labels, (name) => memoryColor(labels.indexOf(name))),
    memoryTable(data.memory),
  );
}
