"""Each finding on a trace that has the fault, and on a like one that does not. Times are microseconds."""

import re

import pytest

from tests.support.harness import ROOT
from tests.support.traces import Trace, strict_json


class Program(Trace):
    """A host thread and one stream: work starts when it has been launched and the work before it has ended."""

    def __init__(self):
        super().__init__()
        self.now = self.busy_until = 1000

    def queue(self, name, duration, correlation, delay=0, **more):
        start = max(self.now + 1, self.busy_until) + delay
        self.work(name, start, duration, correlation, **more)
        self.busy_until = start + duration

    def run(self, operator, kernel, duration, dims=None, types=None, delay=0, **details):
        self.operator(operator, self.now, 4, dims, types, **details)
        self.queue(kernel, duration, self.call("cudaLaunchKernel", self.now + 1), delay)
        self.now += 5

    def compute(self, duration, **options):
        self.run("aten::sort", "sort_kernel", duration, **options)

    def block(self, name, line=88):
        duration = max(self.busy_until - self.now, 0) + 2
        self.host("python_function", f"app/sampler.py({line}): sample", self.now - 0.5, duration + 0.9)
        self.call(name, self.now, duration)
        self.now += duration + 1

    def copy(self, description, size, duration, delay=0):
        self.queue(f"Memcpy {description}", duration, self.correlation + 1, delay, category="gpu_memcpy", bytes=size)
        if "Pageable" in description:
            self.block("cudaMemcpyAsync")
        else:
            self.call("cudaMemcpyAsync", self.now)
            self.now += 5


@pytest.fixture
def findings(khook, tmp_path):
    """Repeats a step, and gives the findings by kind."""

    def of(step, *flags, repeats=20):
        program = Program()
        for _ in range(repeats):
            step(program)
        report = khook("report", program.save(tmp_path / "trace.json"), "--format", "json", *flags)
        return {finding["kind"]: finding for finding in strict_json(report.stdout)["findings"]}

    return of


def decode(wait, host_after):
    def step(program):
        for _ in range(10):
            program.compute(100)
        wait(program)
        program.now += host_after

    return step


def read_back(program):
    program.copy("DtoH (Device -> Pageable)", 8, 2)


def synchronize(program):
    program.block("cudaStreamSynchronize")


@pytest.mark.parametrize(("wait", "words"), [(read_back, "pageable"), (synchronize, "waited")])
def test_a_wait_costs_the_idle_time_after_it(findings, wait, words):
    found = findings(decode(wait, 200))
    assert list(found) == ["idle_after_wait"]
    finding = found["idle_after_wait"]
    assert finding["cost_ns"] == 19 * 204_000
    assert words in finding["headline"] and "16%" in finding["headline"] and "sampler.py:88" in finding["where"]
    assert "19 times" in finding["evidence"] and finding["remedy"]


def test_a_long_wait_with_no_idle_time_after_it_is_free(findings):
    assert findings(decode(synchronize, 0)) == {}


def test_a_wait_costs_no_more_than_it_lasted(findings):
    found = findings(decode(synchronize, 20_000))
    assert list(found) == ["idle_host_busy", "idle_after_wait"]
    assert found["idle_after_wait"]["cost_ns"] == 19 * 953_000


def test_the_range_that_fills_a_gap_is_named(findings):
    def step(program, loading):
        program.host("user_annotation", "step", program.now - 0.5, loading + 5.4)
        program.host("user_annotation", "load batch", program.now, loading - 1)
        program.now += loading
        program.compute(1000)

    assert "in the range load batch" in findings(lambda program: step(program, 4000))["idle_host_busy"]["evidence"]
    assert findings(lambda program: step(program, 900)) == {}


@pytest.mark.parametrize("wait", [read_back, synchronize])
def test_waiting_after_each_operator(findings, wait):
    def step(program):
        program.compute(50)
        wait(program)
        program.now += 20

    assert list(findings(step)) == ["sync_after_each_operator"]


def test_launch_bound(findings):
    def step(program, duration):
        program.compute(duration)
        program.now += 15

    found = findings(lambda program: step(program, 2), repeats=101)
    assert list(found) == ["launch_bound"]
    assert found["launch_bound"]["cost_ns"] == 100 * 18_000
    assert findings(lambda program: step(program, 25), repeats=101) == {}


def test_allocation(findings):
    def step(program, duration):
        program.compute(duration)
        program.call("cudaMalloc", program.now, 250)
        program.now += 251

    assert "cudaMalloc" in findings(lambda program: step(program, 50))["idle_in_allocation"]["headline"]
    assert findings(lambda program: step(program, 500)) == {}


def test_work_that_was_queued_and_started_late(findings):
    assert list(findings(lambda program: program.compute(500, delay=1000))) == ["idle_with_work_queued"]
    assert findings(lambda program: program.compute(500, delay=3)) == {}


def test_pageable_copies(findings):
    def step(program, memory):
        program.copy(f"HtoD ({memory} -> Device)", 10_000_000, 1000)
        program.compute(1000)

    assert "10.0 GB/s" in findings(lambda program: step(program, "Pageable"))["pageable_copies"]["evidence"]
    assert findings(lambda program: step(program, "Pinned")) == {}


def test_staging_is_a_cost_of_pageable_copies(findings):
    found = findings(lambda program: program.copy("HtoD (Pageable -> Device)", 10_000_000, 1000, delay=500))
    assert list(found) == ["pageable_copies"]
    assert found["pageable_copies"]["cost_ns"] == 20 * 1_000_000 + 19 * 501_000


def product(m, n, k, duration=1000, kernel="some_gemm", dtype="c10::Half"):
    strides = {"Input Strides": [[k, 1], [1, k]]}
    return lambda program: program.run("aten::mm", kernel, duration, [[m, k], [k, n]], [dtype] * 2, **strides)


def test_misaligned_gemm(findings):
    assert "n = 50257 is no multiple of 8" in findings(product(1024, 50257, 768))["misaligned_gemm"]["evidence"]
    assert "leading dimension 770" in findings(product(1024, 4096, 770))["misaligned_gemm"]["evidence"]
    assert findings(product(1023, 50304, 768)) == {}
    assert findings(product(1024, 50257, 768, duration=100)) == {}


def test_fp32_gemm(findings):
    assert list(findings(product(2048, 2048, 2048, kernel="sgemm_ffma", dtype="float"))) == ["fp32_gemm"]
    assert findings(product(2048, 2048, 2048, kernel="gemm_tf32f32", dtype="float")) == {}


def test_fusable_epilogue(findings):
    def step(program, operator, size):
        product(512, 1024, 64, duration=100)(program)
        program.run(operator, "vectorized_elementwise_kernel", 30, [size, size])

    finding = findings(lambda program: step(program, "aten::add", [2, 256, 1024]))["fusable_epilogue"]
    assert finding["cost_ns"] == 20 * 30_000 and "aten::add after aten::mm" in finding["evidence"]
    assert findings(lambda program: step(program, "aten::add", [512, 64])) == {}
    assert findings(lambda program: step(program, "aten::copy_", [512, 1024])) == {}


def test_a_filter_makes_no_gaps(findings):
    def step(program):
        program.compute(10)
        product(512, 1024, 64)(program)

    assert findings(step, "--filter", "sort") == {}


def test_every_kind_is_documented():
    kinds = re.findall(r'\[CAUSE_\w+\] =\s*\{"(\w+)"', (ROOT / "report/analyze/findings.c").read_text())
    kinds += re.findall(r'\.kind = "(\w+)"', (ROOT / "report/analyze/findings_machine.c").read_text())
    documented = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/concepts/efficiency.md").read_text().partition("## Findings")[2], re.M
    )
    assert kinds and sorted(kinds) == sorted(documented)
