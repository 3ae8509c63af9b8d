"""Sets every table and export of one profile against its summary, so that no two tell different stories."""

import csv
import io
import json
import re
import sqlite3
from collections import Counter

from tests.support.harness import run_khook
from tests.support.traces import strict_json

NOT_SPLIT = "graphs (not split)"
BY_TIME = ["bucket", "kernel", "name", "op", "graph", "range", "stack", "stream", "copy"]


def total(rows, field="total_ns"):
    return sum(row[field] or 0 for row in rows)


def is_sorted(rows, field="total_ns"):
    times = [row[field] or 0 for row in rows]
    return times == sorted(times, reverse=True)


class Outputs:
    """`arguments` are the paths and the selection."""

    def __init__(self, folder, *arguments):
        self.folder, self.arguments = folder, arguments
        self.summary = strict_json(self.text("report", "--format", "json"))
        self.gpu_ns = total(self.summary["buckets"])
        self.not_split_ns = total(row for row in self.summary["buckets"] if row["name"] == NOT_SPLIT)
        self.kernel_ns = self.gpu_ns - total(self.summary["copies"])
        self.executions = self.summary["coverage"]["executions"]
        self.whole = all(process["timeline_whole"] for process in self.summary["processes"])
        self.operators = strict_json(self.text("export", "shapes"))["operators"]

    def text(self, *words):
        return run_khook(*words, *self.arguments).stdout

    def table(self, by):
        return strict_json(self.text("report", "--format", "json", "--by", by))

    def rows(self, *words):
        return list(csv.DictReader(io.StringIO(self.text(*words))))


def check_summary(outputs):
    summary = outputs.summary
    assert total(summary["kernels"]) == outputs.kernel_ns - outputs.not_split_ns
    assert total(summary["kernels"] + summary["copies"], "timed") == summary["coverage"]["timed"]
    assert all(is_sorted(summary[key]) for key in ["buckets", "kernels", "copies", "graphs", "ranges"])
    assert is_sorted(summary["calls"], "host_ns")
    for row in summary["buckets"] + summary["kernels"] + summary["copies"]:
        assert (row["total_ns"] is None) == (row["timed"] == 0), row
    for row in summary["kernels"]:
        assert not row["timed"] or row["min_ns"] <= row["p50_ns"] <= row["p99_ns"] <= row["max_ns"], row
    for device in summary["devices"]:
        assert (device["busy_ns"] or 0) <= (device["span_ns"] or 0) <= device["recorded_ns"]
    assert all(graph["nodes"] != 0 for graph in summary["graphs"])


def check_tables(outputs):
    tables = {by: outputs.table(by) for by in [*BY_TIME, "rank"]}
    everything = outputs.gpu_ns if outputs.gpu_ns or not outputs.executions else None
    for by in ["bucket", "name", "op", "range", "stack", "rank"] + ["stream"] * outputs.whole:
        assert tables[by]["total"]["total_ns"] == everything, by
        assert by == "range" or total(tables[by]["rows"]) == outputs.gpu_ns, by
    assert total(tables["kernel"]["rows"]) == outputs.kernel_ns
    assert tables["rank"]["total"]["count"] == tables["range"]["total"]["executions"] == outputs.executions
    assert [by for by in BY_TIME if not is_sorted(tables[by]["rows"])] == []
    assert all(row["total_ns"] <= outputs.gpu_ns for row in tables["range"]["rows"] if row["total_ns"])
    in_table = {row["id"]: (row["calls"], row["total_ns"]) for row in tables["op"]["rows"] if row["source"]}
    assert {op["id"]: (op["calls"], op["total_ns"]) for op in outputs.operators} == in_table


def check_shapes(outputs):
    assert is_sorted(outputs.operators)
    assert all(total(op["kernels"] + op["copies"]) == (op["total_ns"] or 0) for op in outputs.operators)
    named_ns = sum(total(op["kernels"]) for op in outputs.operators if op["source"] != "kernel")
    share = outputs.summary["coverage"]["shape_share"]
    assert share == (named_ns / outputs.kernel_ns if outputs.kernel_ns else None)


def check_show(outputs):
    for row in outputs.summary["kernels"][:1] + outputs.summary["graphs"][:1] + outputs.operators[:1]:
        shown = strict_json(outputs.text("show", row["id"], "--format", "json"))
        assert shown["total_ns"] == row["total_ns"]
        assert shown["count"] == (row["count"] if "count" in row else total(shown["launches"], "count"))


def check_exports(outputs):
    assert sum(int(line.rsplit(" ", 1)[1]) for line in outputs.text("export", "folded").splitlines()) == outputs.gpu_ns
    assert sum(int(row["Total Time (ns)"] or 0) for row in outputs.rows("export", "nsys-csv")) == outputs.kernel_ns
    metrics = Counter()
    for name, value in re.findall(r"^(khook_\w+)\S.* ([\d.]+)$", outputs.text("export", "prometheus"), re.MULTILINE):
        metrics[name] += int(value.replace(".", ""))
    assert metrics["khook_bucket_seconds_total"] == outputs.gpu_ns
    # The metrics read no timeline, which the busy time of a shared GPU needs.
    if len(outputs.summary["devices"]) >= len(outputs.summary["processes"]):
        assert metrics["khook_gpu_busy_seconds_total"] == total(outputs.summary["devices"], "busy_ns")
    if outputs.whole:
        details = outputs.rows("export", "kernel-details")
        assert sum(int(row["Duration(us)"].replace(".", "")) for row in details) == outputs.kernel_ns


def check_database(outputs):
    outputs.text("export", "sqlite", "-o", outputs.folder / "all.sqlite")
    database = sqlite3.connect(outputs.folder / "all.sqlite")
    kernels = dict(database.execute("SELECT id, total_ns FROM kernel_totals WHERE count"))
    costs = {row[0]: row[1:] for row in database.execute("SELECT id, flops, bytes FROM operators")}
    (on_timeline,) = database.execute("SELECT total(duration_ns) FROM executions").fetchone()
    database.close()
    assert kernels == {row["id"]: row["total_ns"] for row in outputs.summary["kernels"]}
    assert [op["id"] for op in outputs.operators if costs[op["id"]] != (op["flops"], op["bytes"])] == []
    assert on_timeline == outputs.gpu_ns or not outputs.whole


def check_page(outputs):
    page = outputs.text("report", "--format", "html")
    data, _ = json.JSONDecoder().raw_decode(page, page.index('{"version"'))
    assert (data["gpuNs"], data["executions"]) == (outputs.gpu_ns, outputs.executions)
    on_page = {row["id"]: row["efficiency"]["share"] for row in data["tables"]["shapes"]["rows"]}
    assert [
        op["id"] for op in outputs.operators[:100] if on_page[op["id"]] != (op["efficiency"] or {}).get("share")
    ] == []
    on_screen = re.search(r"GPU busy (?:at most |at least )?(\d[\d.]*)%", outputs.text("report"))
    assert not on_screen or abs(100 * data["busy"] - float(on_screen[1])) <= 0.5


def check_diff_with_itself(outputs):
    for by in ["bucket", "op", "range"]:
        last = outputs.rows("diff", "--by", by, "--format", "csv", outputs.arguments[0])[-1]
        assert int(last["old_total_ns"] or 0) == int(last["new_total_ns"] or 0) == outputs.gpu_ns, by


CHECKS = [
    check_summary,
    check_tables,
    check_shapes,
    check_show,
    check_exports,
    check_database,
    check_page,
    check_diff_with_itself,
]
