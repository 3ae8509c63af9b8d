"""Mistakes in the library's own code that its builds catch."""

import shlex
import signal
import subprocess

import pytest

from tests.support.harness import ROOT, setup_variable


def compile_c(folder, text, *flags):
    (folder / "probe.c").write_text(text)
    includes = [f"-I{ROOT}", *shlex.split(setup_variable("CUDA_INCLUDES"))]
    command = ["cc", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", *includes, "probe.c", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("field", "compiles"), [("range", True), ("op", False), ("graph", False)])
def test_a_range_s_number_fits_only_a_range_s_field(tmp_path, field, compiles):
    text = f"""#include "collector/launch/range.h"
#include "common/format.h"
void fill(struct format_site *site) {{ site->{field} = range_current(); }}"""
    result = compile_c(tmp_path, text, "-fsyntax-only")
    assert (result.returncode == 0, "enum-conversion" in result.stderr) == (compiles, not compiles)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_builds_assert_the_tally_s_lock(tmp_path, sanitizer):
    text = """#include "collector/tally/tally.h"
int main(int count, char **words) { (void)words; if (count > 1) tally_lock(); return (int)tally_pending(); }"""
    assert compile_c(tmp_path, text, ROOT / "collector/tally/tally.c", f"-fsanitize={sanitizer}").returncode == 0
    subprocess.run([tmp_path / "a.out", "locked"], check=True)
    unlocked = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True)
    assert unlocked.returncode == -signal.SIGABRT
    assert "the tally's lock" in unlocked.stderr
