// Steps: their time against their size and over the run, a typical and a slow one drawn, and their table.

const PHASE_COLORS = { prefill: "#e8862e", decode: "#3b76d6", mixed: "#9467c9", step: "#4aa550" };
const STEP_CHART = { height: 220, left: 66, top: 12, bottom: 186 };
const STREAMS_DRAWN = 6;

const stepTokens = (row) => (known(row.tokens) ? sizesText({ min: row.min_tokens, max: row.max_tokens }) : "-");

function stepGpuTime(row, units) {
  const estimated = "gpu_estimate_ns" in row;
  const ns = estimated ? row.gpu_estimate_ns : row.gpu_ns;
  if (!ns || !units) return time(null);
  return gpuTime({ ns: ns / units, estimated, errorNs: known(row.gpu_error_ns) ? row.gpu_error_ns / units : null });
}

function stepChart(title, xTitle, width, x, y, marks) {
  const { height, left, top, bottom } = STEP_CHART;
  return svg(
    "svg",
    { height, role: "img", "aria-label": title },
    x.ticks.map((tick) => svg("path", { class: "grid", d: `M${x.at(tick)},${top}V${bottom}` })),
    y.ticks.map((tick) => svg("path", { class: "grid", d: `M${left},${y.at(tick)}H${width - 22}` })),
    x.ticks.map((tick) => label(x.at(tick), bottom + 14, "middle", x.text(tick))),
    y.ticks.map((tick) => label(left - 7, y.at(tick) + 4, "end", y.text(tick))),
    label((left + width) / 2, height - 4, "middle", xTitle),
    svg("g", { transform: "rotate(-90)" }, label(-(top + bottom) / 2, 11, "middle", "time of a step")),
    marks,
  );
}

function stepsAgainstSize(rows, width) {
  const sizes = rows.map((row) => ({ min: row.min_tokens, max: row.max_tokens }));
  const x = { ...sizeScale(sizes, STEP_CHART.left, width - 22), text: count };
  const y = timeScale(rows.flatMap((row) => [row.p50_ns, row.p99_ns]), STEP_CHART.bottom, STEP_CHART.top);
  const allNs = sum(rows, (row) => row.wall_ns);
  const mark = (row) => {
    const [color, across] = [PHASE_COLORS[row.phase], x.at(row.tokens / row.count)];
    const tip = `${row.phase}, ${stepTokens(row)} tokens: ${count(row.count)} steps\np50 ${time(row.p50_ns)}, p99 ${time(row.p99_ns)}`;
    const radius = 2.5 + 8 * Math.sqrt(row.wall_ns / allNs);
    return [
      svg("path", { class: "whisker", stroke: color, d: `M${across},${y.at(row.p50_ns)}V${y.at(row.p99_ns)}` }),
      svg("circle", { class: "mark", cx: across, cy: y.at(row.p50_ns), r: radius, fill: color }, svg("title", {}, tip)),
    ];
  };
  const xTitle = "tokens in a step (the circle is the median, and the line reaches p99)";
  return stepChart("Time of a step against its tokens", xTitle, width, x, y, rows.flatMap(mark));
}

function stepsOverRun(points, width) {
  const end = Math.max(1, ...points.map(([start]) => start));
  const at = (ns) => STEP_CHART.left + ((width - 22 - STEP_CHART.left) * ns) / end;
  const x = { at, ticks: [0, 0.25, 0.5, 0.75, 1].map((part) => part * end), text: time };
  const y = timeScale(points.map(([, ns]) => ns), STEP_CHART.bottom, STEP_CHART.top);
  const mark = ([start, ns, phase, tokens, number]) =>
    svg(
      "circle",
      { class: "mark", cx: at(start), cy: y.at(ns), r: 2, fill: PHASE_COLORS[phase] },
      svg("title", {}, `step ${count(number)}${tokens ? `, ${phase}, ${count(tokens)} tokens` : ""}: ${time(ns)}`),
    );
  const xTitle = `the ${count(data.steps.inTimeline)} steps in the timeline, by their start`;
  return stepChart("Time of a step over the run", xTitle, width, x, y, points.map(mark));
}

function stepDrawing({ title, ns, slices }, width) {
  const streams = [...new Set(slices.map((slice) => slice[2]))].slice(0, STREAMS_DRAWN);
  const [left, pitch] = [STEP_CHART.left, 22];
  const x = (instant) => left + ((width - left) * Math.min(instant, ns)) / Math.max(1, ns);
  const bottom = pitch * streams.length;
  const lane = (stream, index) => [
    label(left - 7, index * pitch + 13, "end", `stream ${stream}`),
    svg("rect", { class: "idle", x: left, y: index * pitch, width: width - left, height: pitch - 4 }),
  ];
  const box = ([start, length, stream, bucket, name, executions]) =>
    streams.includes(stream) &&
    svg(
      "rect",
      {
        x: x(start),
        y: streams.indexOf(stream) * pitch,
        width: Math.max(0.6, x(start + length) - x(start)),
        height: pitch - 4,
        fill: bucketColor(bucket),
      },
      svg("title", {}, `${name}${executions > 1 ? ` and ${executions - 1} more` : ""}: ${time(length)}`),
    );
  const tick = (part) => label(x(ns * part), bottom + 9, ["start", "end"][part] ?? "middle", time(ns * part));
  const picture = svg(
    "svg",
    { height: bottom + 14, role: "img", "aria-label": title },
    streams.flatMap(lane),
    slices.map(box),
    [0, 0.25, 0.5, 0.75, 1].map(tick),
  );
  return [html("h3", {}, title), picture];
}

function stepsTable(rows) {
  const columns = [
    ["Phase", (row) => row.phase],
    ["Steps", (row) => count(row.count)],
    ["Tokens/step", stepTokens],
    ["p50", (row) => time(row.p50_ns)],
    ["p99", (row) => time(row.p99_ns)],
    ["GPU busy", (row) => share(row.busy)],
    ["Share", (row) => share(row.share)],
    ["GPU time/step", (row) => stepGpuTime(row, row.count)],
    ["GPU time/token", (row) => stepGpuTime(row, row.tokens)],
  ];
  const line = (tag, cell) => html("tr", {}, columns.map((column) => html(tag, { class: "number" }, cell(column))));
  const lines = rows.map((row) => line("td", ([, show]) => show(row)));
  const table = html("table", {}, line("th", ([title]) => title), lines);
  return html("details", {}, html("summary", {}, "Steps by phase and size"), html("div", { class: "scroll" }, table));
}

const legendOf = (names, colorOf) =>
  html(
    "p",
    { class: "legend" },
    [...new Set(names)].map((name) => html("span", {}, html("span", { class: "dot", style: `background:${colorOf(name)}` }), name)),
  );

function drawSteps() {
  byId("steps-card").hidden = !data.steps;
  if (!data.steps) return;
  const { rows, points, drawings, source } = data.steps;
  const width = byId("steps").clientWidth;
  const sized = rows.filter((row) => row.min_tokens > 0 && row.p50_ns > 0);
  const timed = points.filter(([, ns]) => ns > 0);
  const chartWidth = width >= 932 && sized.length && timed.length ? (width - 12) / 2 : width;
  const charts = [sized.length && stepsAgainstSize(sized, chartWidth), timed.length && stepsOverRun(timed, chartWidth)];
  byId("steps").replaceChildren(
    note(source),
    html("div", { class: "pair" }, charts),
    legendOf(rows.map((row) => row.phase), (phase) => PHASE_COLORS[phase]),
    ...drawings.flatMap((drawing) => stepDrawing(drawing, width)),
    legendOf(drawings.flatMap((drawing) => drawing.slices.map((slice) => slice[3])), bucketColor),
    stepsTable(rows),
  );
}
