"""Runs make in the checkout."""

import os
import subprocess

from tests.support.harness import BUILD, ROOT, clean_environment


def make(*arguments):
    """One at a time, since tests run in parallel and the packages share their folders. Returns what it printed."""
    command = ["flock", BUILD / "tests.lock", "make", "-s", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments]
    result = subprocess.run(command, cwd=ROOT, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 0, f"make {arguments}:\n{result.stdout}{result.stderr}"
    return result.stdout
