// A family's time and efficiency against the size that moves. Each kernel has a colour, so that a change shows.

const KERNEL_COLORS = ["#3b76d6", "#e8862e", "#4aa550", "#d9544f", "#9467c9", "#22a3a3", "#c9a621", "#d36ba8"];
const LIGHTER_KERNELS = "#8b94a3";
const CURVES_OFFERED = 30;

// A logarithmic axis has no place for 0.
const drawablePoints = (row) => row.curve?.points.filter((point) => point.min > 0 && point.each > 0) ?? [];
const hasCurve = (row) => drawablePoints(row).length > 1 || drawablePoints(row).some((point) => point.max > point.min);
const sizesText = (point) => (point.max > point.min ? `${count(point.min)}-${count(point.max)}` : count(point.min));

// The heaviest kernels get the colours, and keep the order in which they come along the axis.
function kernelColors(points) {
  const times = new Map();
  for (const point of points) times.set(point.kernel, (times.get(point.kernel) ?? 0) + point.ns);
  const heaviest = [...times.keys()].sort((a, b) => times.get(b) - times.get(a)).slice(0, KERNEL_COLORS.length);
  const inOrder = [...times.keys()].filter((kernel) => heaviest.includes(kernel));
  return new Map(inOrder.map((kernel, index) => [kernel, KERNEL_COLORS[index]]));
}

// Tiles are powers of two, so the ticks are too.
function sizeScale(points, from, to) {
  const low = Math.floor(Math.log2(Math.min(...points.map((point) => point.min))));
  const high = Math.max(low + 1, Math.ceil(Math.log2(Math.max(...points.map((point) => point.max)))));
  const every = Math.ceil((56 * (high - low)) / (to - from));
  const powers = Array.from({ length: high - low + 1 }, (_, index) => high - index);
  return {
    at: (size) => from + ((to - from) * (Math.log2(size) - low)) / (high - low),
    ticks: powers.filter((power) => (high - power) % every === 0).map((power) => 2 ** power),
  };
}

// Closer than logScale(), so that a step of a few tenths still shows.
function timeScale(values, from, to) {
  const [low, high] = [Math.min(...values) / 1.25, Math.max(...values) * 1.25];
  const decades = logScale([low, high], from, to).ticks;
  const digits = [[1], [1, 2, 5], [1, 1.5, 2, 3, 5, 7]][(high / low < 300) + (high / low < 8)];
  return {
    at: (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low),
    ticks: decades.flatMap((decade) => digits.map((digit) => digit * decade)).filter((ns) => ns >= low && ns <= high),
    text: (ns) => (ns < 10 ? `${threeDigits(ns)} ns` : time(ns)),
  };
}

function shareScale(_values, from, to) {
  return { at: (value) => from + (to - from) * value, ticks: [0, 0.25, 0.5, 0.75, 1], text: share };
}

function curveMark(row, point, x, height, color) {
  const others = point.others ? ` and ${point.others} more` : "";
  const tip = [
    `T = ${sizesText(point)}: ${time(point.each)} each`,
    `${count(point.calls)} calls, ${share(point.ns / row.ns)} of the family's time`,
    point.efficiency,
    point.kernel + others,
  ];
  const radius = 2.5 + 8 * Math.sqrt(point.ns / row.ns);
  return [
    svg("path", { class: "stretch", stroke: color, d: `M${x.at(point.min)},${height}H${x.at(point.max)}` }),
    svg(
      "circle",
      { class: "mark", cx: x.at(point.size), cy: height, r: radius, fill: color },
      svg("title", {}, tip.filter(Boolean).join("\n")),
    ),
  ];
}

function curveChart(row, width, colors, { title, value, scale }) {
  const all = drawablePoints(row);
  const points = all.filter((point) => known(value(point)));
  const height = 230;
  const [left, right, top, bottom] = [72, width - 22, 14, height - 34];
  const x = sizeScale(all, left, right);
  const y = scale(points.map(value), bottom, top);
  const heightOf = (point) => y.at(value(point));
  const trend = points.map((point) => `${x.at(point.size)},${heightOf(point)}`).join("L");
  return svg(
    "svg",
    { height, role: "img", "aria-label": `${title} against T` },
    x.ticks.map((tick) => svg("path", { class: "grid", d: `M${x.at(tick)},${top}V${bottom}` })),
    y.ticks.map((tick) => svg("path", { class: "grid", d: `M${left},${y.at(tick)}H${right}` })),
    x.ticks.map((tick) => label(x.at(tick), bottom + 14, "middle", count(tick))),
    y.ticks.map((tick) => label(left - 7, y.at(tick) + 4, "end", y.text(tick))),
    label((left + right) / 2, height - 4, "middle", "T (a larger circle took more GPU time)"),
    svg("g", { transform: "rotate(-90)" }, label(-(top + bottom) / 2, 11, "middle", title)),
    svg("path", { class: "trend", d: `M${trend}` }),
    points.flatMap((point) => curveMark(row, point, x, heightOf(point), colors.get(point.kernel) ?? LIGHTER_KERNELS)),
  );
}

function curveLegend(points, colors) {
  const entry = (name, color) => html("span", {}, html("span", { class: "dot", style: `background:${color}` }), name);
  const entries = [...colors].map(([kernel, color]) => entry(kernel, color));
  if (points.some((point) => !colors.has(point.kernel))) entries.push(entry("other kernels", LIGHTER_KERNELS));
  return html("p", { class: "legend mono" }, entries);
}

function curveNote({ curve }) {
  const joined = curve.sizes > curve.points.length;
  return note(
    (joined ? `${count(curve.sizes)} sizes: neighbours with nearly the same time share a point. ` : "") +
      (curve.othersMove ? "Other sizes move too, and a point is over all their values." : ""),
  );
}

// The two charts stand side by side where `width` has room for both.
function curveBlock(row, width) {
  const points = drawablePoints(row);
  const colors = kernelColors(points);
  const each = { title: "time of a call", value: (point) => point.each, scale: timeScale };
  const ofPeak = { title: "share of peak", value: (point) => point.ofPeak, scale: shareScale };
  const perSize = { title: "time of a call / T", value: (point) => point.each / point.size, scale: timeScale };
  const second = points.some((point) => known(point.ofPeak)) ? ofPeak : perSize;
  const chartWidth = width >= 932 ? (width - 12) / 2 : width;
  const charts = [each, second].map((chart) => curveChart(row, chartWidth, colors, chart));
  return [html("div", { class: "pair" }, charts), curveLegend(points, colors), curveNote(row)];
}

const offeredCurves = data.tables.families.rows.filter(hasCurve).slice(0, CURVES_OFFERED);

function drawCurve() {
  const row = offeredCurves[byId("curve-choice").selectedIndex];
  if (row) byId("curve").replaceChildren(...curveBlock(row, byId("curve").clientWidth));
}

function offerCurves() {
  const option = (row) => html("option", {}, `${share(shareOfGpu(row))} \u00b7 ${row.id} ${shortName(row)} ${row.shapes}`);
  byId("curve-choice").append(...offeredCurves.map(option));
  byId("curve-choice").addEventListener("change", drawCurve);
  byId("curve-card").hidden = !offeredCurves.length;
}
