// The head of the page, and the first drawing of the rest.

const distinct = (items) => [...new Set(items)];

function describeJob() {
  const models = data.devices.map((device) => device.name ?? "unknown GPU");
  const timers = { cupti: "CUPTI", events: "CUDA events", none: "none (counting only)" };
  const ended = (how) => data.processes.filter((process) => process.ended === how).length;
  const parts = [
    `${data.processes.length} process${data.processes.length === 1 ? "" : "es"}`,
    ...distinct(models).map((model) => `${models.filter((each) => each === model).length} \u00d7 ${model}`),
    time(data.runNs),
    data.gpuState,
    `timer: ${distinct(data.processes.map((process) => timers[process.timer] ?? process.timer)).join(", ")}`,
    ended("running") && `${ended("running")} still running`,
    ended("killed") && `${ended("killed")} killed`,
    data.unhooked && `${share(data.unhooked / data.executions)} of executions have no launch call`,
    data.selection && `only ${data.selection}`,
  ];
  return parts.filter(Boolean).join(" \u00b7 ");
}

function drawFigures() {
  const ns = data.timed || data.gpuNs ? data.gpuNs : null;
  const figures = [
    ["GPU busy", share(data.busy)],
    [data.devices.length > 1 ? "GPU time, summed" : "GPU time", gpuTime({ ns, estimated: data.estimated })],
    ["Executions", count(data.executions)],
    ["Timed", share(data.timed / data.executions)],
    ...(data.estimated ? [["Estimated", share(data.estimated / data.executions)]] : []),
    ...(data.inWholeGraphs ? [["In graphs timed whole", share(data.inWholeGraphs / data.executions)]] : []),
    ["Kernel time with shapes", share(data.shapeShare)],
    ["In CUDA graphs", share(data.graphShare)],
  ];
  byId("figures").append(...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
  byId("sampling").textContent = data.sampling?.trim().split("\n").join("; ") ?? "";
  byId("sampling").hidden = !data.sampling;
}

function drawFindings() {
  const finding = ({ headline, evidence, remedy, id }) =>
    html(
      "details",
      {},
      html("summary", {}, headline),
      html("p", {}, evidence),
      html("p", {}, html("strong", {}, "Remedy: "), remedy, " ", id && idLink(id)),
    );
  byId("findings").append(...data.findings.map(finding));
  byId("findings-card").hidden = !data.findings.length;
}

function drawSizedCharts() {
  drawBusy();
  drawRoofline();
  drawCurve();
  drawSteps();
  drawMemory();
}

// Folders would crowd the heading. The table of processes has each command line whole.
const withoutFolders = (command) => command.replace(/(^| )\/\S*\//g, "$1");
const titles = distinct(data.processes.map((process) => withoutFolders(process.title ?? "report")));
const title = titles.length > 1 ? `${titles[0]} and ${titles.length - 1} more` : titles[0];
document.title = `khook: ${title}`;
byId("title").textContent = title;
byId("job").textContent = describeJob();
byId("status").textContent = data.status.join("\n");
byId("status-card").hidden = !data.status.length;
byId("warnings").append(...data.warnings.map((warning) => html("li", {}, warning)));
byId("peaks").textContent = distinct(data.devices.map((device) => device.peaks)).join(". ");
byId("footer").textContent = `Written by khook ${data.version}. Percentiles are within 3.2%.`;
byId("search").addEventListener("input", drawTable);
addEventListener("resize", drawSizedCharts);
drawFigures();
drawFindings();
drawBuckets();
offerCurves();
showTable("families");
drawSizedCharts();
