// The charts of the whole run. Each is drawn at its container's width, so that its text keeps its size.

const note = (text) => html("p", { class: "quiet" }, text);
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

function drawBuckets() {
  const rows = data.tables.buckets.rows;
  const longest = Math.max(1, ...rows.map((row) => row.ns ?? 0));
  const bar = (row) =>
    html(
      "button",
      { class: "bar", title: `${count(row.count)} executions`, onclick: () => showTable("kernels", row.name, true) },
      html("span", {}, row.name),
      html("span", { class: "fill", style: `width:${(100 * row.ns) / longest}%;background:${bucketColor(row.name)}` }),
      html("span", { class: "number" }, gpuTime({ ...row, errorNs: null })),
      html("span", { class: "number" }, share(shareOfGpu(row))),
    );
  byId("buckets").replaceChildren(...(rows.length ? rows.map(bar) : [note("No GPU work was recorded.")]));
}

// Neighbouring bins are joined until each is a few pixels wide. The first and last are only partly inside the run.
function busySteps(device, pixelsPerNs) {
  const joined = Math.max(1, Math.ceil(3 / (device.binNs * pixelsPerNs)));
  const steps = [];
  for (let bin = 0; bin < device.bins.length; bin += joined) {
    const from = Math.max(device.first, device.origin + bin * device.binNs);
    const to = Math.min(device.last, device.origin + (bin + joined) * device.binNs);
    const busyNs = sum(device.bins.slice(bin, bin + joined), (ns) => ns);
    const pausedNs = sum(device.pauses, (pause) => Math.max(0, Math.min(to, pause.to) - Math.max(from, pause.from)));
    if (to > from) steps.push({ from, to, busy: Math.min(1, busyNs / Math.max(1, to - from - pausedNs)) });
  }
  return steps;
}

function busyRow(device, top, height, x) {
  const steps = busySteps(device, x(1) - x(0));
  const outline = steps.map((step) => `V${top + height * (1 - step.busy)}H${x(step.to)}`).join("");
  const tip = (step) =>
    svg(
      "rect",
      { x: x(step.from), y: top, width: x(step.to) - x(step.from), height, fill: "transparent" },
      svg("title", {}, `${share(step.busy)} busy from ${time(step.from)} to ${time(step.to)}`),
    );
  const pauses = device.pauses.filter((pause) => pause.from >= device.first && pause.to <= device.last);
  const cover = (pause) =>
    svg(
      "rect",
      { class: "paused", x: x(pause.from), y: top, width: x(pause.to) - x(pause.from), height },
      svg("title", {}, `not recorded from ${time(pause.from)} to ${time(pause.to)}`),
    );
  return [
    label(x(0) - 8, top + height / 2 + 4, "end", device.label),
    svg("rect", { class: "idle", x: x(device.first), y: top, width: x(device.last) - x(device.first), height }),
    svg("path", { class: "busy", d: `M${x(device.first)},${top + height}${outline}V${top + height}Z` }),
    ...steps.map(tip),
    ...pauses.map(cover),
    ...pauses
      .filter((pause) => x(pause.to) - x(pause.from) > 90)
      .map((pause) => label(x((pause.from + pause.to) / 2), top + height / 2 + 4, "middle", "not recorded")),
  ];
}

function drawBusy() {
  const box = byId("busy");
  const devices = data.devices.filter((device) => device.bins.length && device.last > device.first);
  if (!devices.length) return box.replaceChildren(note("Busy time is not known for this run."));
  const width = box.clientWidth;
  const left = Math.min(width / 2, 14 + 6.5 * Math.max(...devices.map((device) => device.label.length)));
  const end = Math.max(...devices.map((device) => device.last));
  const x = (ns) => left + ((width - left) * ns) / end;
  const pitch = Math.max(20, Math.floor(64 / devices.length));
  const bottom = pitch * devices.length;
  const tick = (part) => label(x(end * part), bottom + 11, ["start", "end"][part] ?? "middle", time(end * part));
  box.replaceChildren(
    svg(
      "svg",
      { height: bottom + 15, role: "img", "aria-label": "Share of time in which each GPU was busy" },
      devices.flatMap((device, index) => busyRow(device, index * pitch, pitch - 4, x)),
      [0, 0.25, 0.5, 0.75, 1].map(tick),
    ),
  );
}

// A scale over whole powers of ten that hold all the values.
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  const at = (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => Number(`1e${low + index}`));
  return { at, ticks, low: ticks[0], high: ticks[ticks.length - 1] };
}

const tickText = (tick) => (tick < 0.001 || tick > 10000 ? tick.toExponential(0) : `${tick}`);

function findRoofs(rows) {
  const roofs = new Map();
  for (const { efficiency: point } of rows) {
    const key = `${point.peakTflops} ${point.peakGbps}`;
    if (point.peakTflops > 0 && point.peakGbps > 0 && !roofs.has(key))
      roofs.set(key, { tflops: point.peakTflops, perIntensity: point.peakGbps / 1000, precision: point.precision });
  }
  return [...roofs.values()];
}

function roofLine(roof, x, y) {
  const start = Math.max(x.low, y.low / roof.perIntensity);
  const ridge = roof.tflops / roof.perIntensity;
  const corner = `${x.at(ridge)},${y.at(roof.tflops)}`;
  return [
    svg("path", { class: "roof", d: `M${x.at(start)},${y.at(start * roof.perIntensity)}L${corner}H${x.at(x.high)}` }),
    label(x.at(ridge) - 8, y.at(roof.tflops) - 2, "end", `${roof.precision ?? "peak"} ${threeDigits(roof.tflops)}`),
  ];
}

function rooflinePoint(row, x, y) {
  const point = row.efficiency;
  return svg(
    "circle",
    {
      class: "point",
      cx: x.at(point.intensity),
      cy: y.at(point.tflops),
      r: 3 + 18 * Math.sqrt(shareOfGpu(row) ?? 0),
      fill: bucketColor(row.bucket),
      onclick: () => showRow(row.id),
    },
    svg("title", {}, `${shortName(row)} ${row.shapes}\n${share(shareOfGpu(row))} of GPU time\n${point.sentence}`),
  );
}

// The lightest calls would stretch the axes, and their times are mostly the launch.
function rooflineRows() {
  const rows = data.tables.shapes.rows.filter((row) => row.efficiency.tflops > 0 && row.efficiency.intensity > 0);
  return rows.filter((row) => row.ns * 1000 >= rows[0].ns).slice(0, 300);
}

function drawRoofline() {
  const box = byId("roofline");
  const rows = rooflineRows();
  if (!rows.length) return box.replaceChildren(note("No operator here has both a known cost and a time."));
  const roofs = findRoofs(rows);
  const [width, height] = [box.clientWidth, 262];
  const [left, right, top, bottom] = [56, width - 18, 12, height - 34];
  const ridges = roofs.map((roof) => (2 * roof.tflops) / roof.perIntensity);
  const x = logScale([...rows.map((row) => row.efficiency.intensity), ...ridges], left, right);
  const y = logScale([...rows.map((row) => row.efficiency.tflops), ...roofs.map((roof) => roof.tflops)], bottom, top);
  box.replaceChildren(
    svg(
      "svg",
      { height, role: "img", "aria-label": "Achieved TFLOP/s against FLOPs per byte for each shape" },
      x.ticks.map((tick) => svg("path", { class: "grid", d: `M${x.at(tick)},${top}V${bottom}` })),
      y.ticks.map((tick) => svg("path", { class: "grid", d: `M${left},${y.at(tick)}H${right}` })),
      x.ticks.map((tick) => label(x.at(tick), bottom + 14, "middle", tickText(tick))),
      y.ticks.map((tick) => label(left - 5, y.at(tick) + 4, "end", tickText(tick))),
      label((left + right) / 2, height - 4, "middle", "FLOPs per byte (a larger circle took more GPU time)"),
      svg("g", { transform: "rotate(-90)" }, label(-(top + bottom) / 2, 11, "middle", "TFLOP/s")),
      roofs.flatMap((roof) => roofLine(roof, x, y)),
      rows.map((row) => rooflinePoint(row, x, y)),
    ),
  );
}
