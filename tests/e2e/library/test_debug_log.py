"""KHOOK_DEBUG: a bounded log of the library's decisions."""

import re
import subprocess

LINE = re.compile(r"\d+\.\d{6} \w+: [^\0-\x1f]+")


def log_of(run):
    (path,) = run.folder.glob("*.khook.log")
    lines = path.read_text().splitlines()
    assert all(LINE.fullmatch(line) for line in lines)
    return [line.partition(" ")[2] for line in lines]


def test_there_is_no_log_unless_it_is_asked_for(sim):
    assert not list(sim.run("report_work").out.rglob("*.log"))


def test_it_names_the_cupti_the_timer_and_the_missing_calls(sim):
    lines = log_of(sim.run("report_work", env={"KHOOK_DEBUG": "on", "SIMGPU_DRIVER_VERSION": "12020"}))
    assert any(re.fullmatch(r"cupti: using /.*/libcupti\.so\.12, version 28", line) for line in lines)
    assert {"timer: using cupti", "window: recording is on", "hook: the driver has no cuMemcpyBatchAsync"} <= set(lines)


def test_it_says_where_cupti_was_looked_for_and_what_was_used_instead(sim):
    lines = log_of(sim.run("report_work", env={"KHOOK_DEBUG": "on", "KHOOK_CUPTI": "no\nsuch"}))
    assert any(line.startswith("notice: KHOOK_CUPTI cannot be loaded: no?such") for line in lines)
    assert "timer: using events" in lines


def test_it_names_the_library_behind_a_wrapper(sim):
    lines = log_of(sim.run("nccl_calls", "collectives", env={"KHOOK_DEBUG": "on"}))
    assert any(re.fullmatch(r"library: ncclAllReduce goes on to /.*/libnccl\.so\.2", line) for line in lines)


def test_a_failure_that_repeats_gets_only_its_share(sim):
    switches = {"SIMGPU_BYPASS_EVERY": "1", "SIMGPU_BYPASS_ROUTE": "record", "SIMGPU_CUPTI_DAMAGE_EVERY": "50"}
    run = sim.start("report_work", "serve", stdin=subprocess.PIPE, env={"KHOOK_DEBUG": "on", **switches})
    run.process.stdin.write("kernel 1000 1000\n")
    run.process.stdin.close()
    lines = log_of(run.finish())
    assert sum(line.endswith("of a record of simgpu_internal_kernel") for line in lines) == 128
    assert lines.count("join: further lines like the last are left out") == 1
    assert lines[-1].endswith("has no usable time")
