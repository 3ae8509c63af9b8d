"""Compares what khook reports with the simulated GPU's ledger."""

import json
import subprocess
from collections import Counter

from tests.support.harness import run_khook, wait_until

EVENT_STEP_NS = 500


def demangled(names):
    command = ["c++filt", "--no-recurse-limit", "--no-verbose"]
    return subprocess.check_output(command, input="\n".join(names), text=True).splitlines()


def column(rows, field, key="name"):
    """One field of a list of a summary, by name. An unknown time counts as none."""
    found = Counter()
    for row in rows:
        found[row[key]] += row[field] or 0
    return +found


def kernel_column(ledger, field):
    found = Counter()
    for name, total in zip(demangled(ledger.kernels), ledger.kernels.values()):
        found[name] += getattr(total, field)
    return +found


def copy_column(ledger, field):
    return +Counter({kind: getattr(total, field) for kind, total in ledger.copies.items()})


def counts(summary):
    return column(summary["kernels"], "count")


def assert_counts_agree(summary, ledger):
    assert ledger.execution_count > 0
    assert counts(summary) == kernel_column(ledger, "count")
    assert column(summary["copies"], "count", "kind") == copy_column(ledger, "count")
    assert column(summary["copies"], "bytes", "kind") == copy_column(ledger, "bytes")
    assert summary["coverage"]["executions"] == ledger.execution_count


def assert_times_agree(summary, ledger):
    assert column(summary["kernels"], "total_ns") == kernel_column(ledger, "total_ns")
    assert column(summary["copies"], "total_ns", "kind") == copy_column(ledger, "total_ns")
    assert (summary["coverage"]["timed"], summary["coverage"]["pending"]) == (ledger.execution_count, 0)


def assert_events_enclose(summary, ledger):
    """Events time all work outside graphs. They include launch gaps, so only a lower bound holds."""
    eager = kernel_column(ledger, "count") - kernel_column(ledger, "in_graph")
    assert column(summary["kernels"], "timed") == eager
    least = sum(each.duration - EVENT_STEP_NS for each in ledger.executions if not each.in_graph)
    assert sum(row["total_ns"] or 0 for row in summary["kernels"] + summary["copies"]) >= least
    assert summary["coverage"]["pending"] == 0


def assert_agrees(run, timer="cupti"):
    summary = run.summary
    assert {process["timer"] for process in summary["processes"]} == {timer}
    assert_counts_agree(summary, run.ledger)
    (assert_times_agree if timer == "cupti" else assert_events_enclose)(summary, run.ledger)


def report(*arguments):
    """The summary of a run as it is on disk now."""
    return json.loads(run_khook("report", *arguments, "--format", "json").stdout)


def warnings(summary):
    return "\n".join(summary["warnings"])


def screens(text):
    return text.count("saved in ")


def wait_for_screen(run):
    """After a kill, the summary comes from a process that outlives the program."""
    wait_until(lambda: screens(run.stderr), "the summary", 60)
    return run.summary
