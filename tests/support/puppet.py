"""A Python program on the simulated GPU that does what a test tells it. e2e/programs/gpu.py has its vocabulary."""

import subprocess
import sys
from contextlib import suppress

from tests.support.agreement import report
from tests.support.harness import ROOT, wait_until

E2E_PROGRAMS = ROOT / "tests/e2e/programs"
GPU = E2E_PROGRAMS / "gpu.py"


def run_lines(sim, *lines, **options):
    """Run Python statements to their end."""
    return sim.run(sys.executable, GPU, *lines, **options)


class Puppet:
    def __init__(self, sim, **options):
        self.run = sim.start(sys.executable, GPU, stdin=subprocess.PIPE, **options)
        self.sent = 0

    def send(self, line):
        self.sent += 1
        print(line, file=self.run.process.stdin, flush=True)

    def do(self, line):
        self.send(line)
        self.run.wait_for_output(f"done {self.sent}\n")

    def wait_for(self, condition):
        """The summary on disk, once it meets the condition."""
        return wait_until(lambda: condition(summary := report(self.run.out)) and summary, "the recording", 30)

    def wait_for_times(self, count):
        return self.wait_for(lambda summary: summary["coverage"]["timed"] == count)

    def finish(self, **options):
        with suppress(BrokenPipeError):
            self.run.process.stdin.close()
        return self.run.finish(**options)
