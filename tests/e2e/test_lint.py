"""The project's own lint checks find what they are for."""

import subprocess
import sys

import pytest

from tests.support.harness import ROOT

NESTED = [
    "x = a ? b : c ? d : e;",
    "x = a ? b ? c : d : e;",
    "x = a ? f(1, b ? c : d) : e;",
    "x = (a ? b : c) == 1 ? d : e;",
    "x = a ?: b ?: c;",
    "#define X(a) (a ? 1 \\\n : b ? 2 : 3)",
]
PLAIN = [
    "f(a ? b : c, d ? e : g);",
    "x = (a ? b : c) + (d ? e : f);",
    "if (a ? b : c) return d ? e : f;",
    "y[a ? b : c] = d ? e : f;",
    "x = a ? \"why?\" : '?'; /* ? */ y = b ? c : d; // ?",
    "#define X a ? b : c\n#define Y d ? e : f\n",
]


@pytest.mark.parametrize("source", NESTED + PLAIN)
def test_only_a_nested_conditional_is_refused(tmp_path, source):
    (tmp_path / "a.c").write_text(source)
    command = [sys.executable, ROOT / "scripts/nested_conditionals.py", "a.c"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout[:4]) == ((1, "a.c:") if source in NESTED else (0, ""))


def test_clang_tidy_reads_a_source_again_only_after_a_change_or_a_failure(tmp_path):
    tidy = tmp_path / "tidy"
    tidy.write_text("#!/bin/sh\necho >>calls\n! grep fault a.h\n")
    tidy.chmod(0o755)
    (tmp_path / "a.c").write_text('#include "a.h"\n')

    def check(header, checks="", *flags):
        (tmp_path / "a.h").write_text(header)
        (tmp_path / ".clang-tidy").write_text(checks)
        command = ["env", f"CLANG_TIDY={tidy}", ROOT / "scripts/tidy", "passes", "a.c", *flags]
        return subprocess.run(command, cwd=tmp_path).returncode, len((tmp_path / "calls").read_text())

    assert [check("int a;"), check("int a;")] == [(0, 1), (0, 1)]
    assert [check("int fault;"), check("int fault;")] == [(1, 2), (1, 3)]
    assert [check("int a;"), check("int a;", "Checks: more"), check("int a;", "", "-DX")] == [(0, 3), (0, 4), (0, 5)]
