// The data, and how its amounts are written. Names come from other people's programs: they reach the page only as
// text nodes and attribute values, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const known = Number.isFinite;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const threeDigits = (number) => (number >= 100 ? number.toFixed(0) : number.toPrecision(3));

function scaled(amount, step, units) {
  if (!known(amount)) return "-";
  let unit = 0;
  for (; amount >= step - 0.5 && unit < units.length - 1; unit++) amount /= step;
  return `${unit ? threeDigits(amount) : Math.round(amount)} ${units[unit]}`;
}

const time = (ns) => scaled(ns, 1000, ["ns", "\u00b5s", "ms", "s"]);
const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const count = (number) => (known(number) ? number.toLocaleString("en-US") : "-");

function share(fraction) {
  if (!known(fraction)) return "-";
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction < 1 && fraction > 0.995) return ">99%";
  return `${(100 * fraction).toFixed(fraction > 0 && fraction < 0.1 ? 1 : 0)}%`;
}

const shareOfGpu = (row) => (known(row.ns) ? row.ns / data.gpuNs : null);
const shortName = (row) => row.name ?? data.kernels[row.kernel][0];
const fullName = (row) => row.name ?? data.kernels[row.kernel][1];

const BUCKET_COLORS = new Map([
  ["gemm_linear", "#3b76d6"],
  ["attention", "#e8862e"],
  ["conv", "#22a3a3"],
  ["norm", "#9467c9"],
  ["elementwise_reduce", "#4aa550"],
  ["communication", "#d9544f"],
  ["memcpy_sync", "#c9a621"],
  ["other", "#8b94a3"],
]);

// A user's own buckets get hues that lie far apart.
function bucketColor(name) {
  if (!BUCKET_COLORS.has(name)) BUCKET_COLORS.set(name, `hsl(${(BUCKET_COLORS.size * 137 + 305) % 360} 45% 55%)`);
  return BUCKET_COLORS.get(name);
}

function gpuTime(row) {
  if (!row.estimated) return time(row.ns);
  if (!known(row.ns)) return "unknown";
  return known(row.errorNs) ? `~${time(row.ns)} \u00b1${share(row.errorNs / row.ns)}` : `~${time(row.ns)}`;
}
