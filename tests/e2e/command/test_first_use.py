"""What a new user types by mistake, and reads in a narrow terminal."""

import fcntl
import gzip
import json
import os
import re
import struct
import subprocess
import termios
import time

import pytest

from tests.support.harness import KHOOK, clean_environment
from tests.support.recordings import Recording, model, tensor
from tests.support.traces import model_trace

EVENTS = 2
RUNNING = 0


@pytest.fixture
def run(tmp_path):
    model().write(tmp_path / "khook-out/one/a.khook")
    return tmp_path / "khook-out/one"


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["repotr"], "did you mean 'report'?"),
        (["repo"], "did you mean 'repro'?"),
        (["doc"], "did you mean 'doctor'?"),
        (["help", "shwo"], "did you mean 'show'?"),
        (["env", "A=1"], "'khook run -- env ...'"),
        (["--timer", "events", "run"], "options come after the command"),
        (["report", "--fromat=json"], "--fromat is not an option (did you mean '--format'?)"),
        (["report", "-top", "3"], "did you mean '--top'?"),
        (["report", "--by", "kernels"], "did you mean 'kernel'?"),
        (["report", "--by", "operator"], "did you mean 'op'?"),
        (["export", "khook-out", "trace"], "the first operand is one of shapes|trace|"),
        (["export", "html"], "'khook report --format html'"),
        (["show", "khook-out", "k123"], "the ID comes first"),
    ],
)
def test_a_slip_gets_a_hint(khook, run, words, hint):
    assert hint in khook(*words, status=2).stderr


@pytest.mark.parametrize("words", [["zebra"], ["finnish"], ["x" * 5000], [""], ["report", "--zebra"], ["report", "-z"]])
def test_nothing_near_gets_none(khook, words):
    assert "did you mean" not in khook(*words, status=2).stderr


@pytest.mark.parametrize(("name", "hint"), [("serve.py", "-- python serve.py'"), ("solver", "'./solver'")])
def test_a_program_in_this_folder(khook, tmp_path, name, hint):
    (tmp_path / name).write_text("")
    assert hint in khook("run", name, status=1).stderr


def test_a_report_is_no_profile(khook, run):
    khook("report", "-o", run / "summary.json")
    assert "give the folder that it lies in" in khook("report", run / "summary.json", status=1).stderr


def test_a_name_stands_for_its_heaviest_shape(khook, tmp_path):
    made = Recording()
    for rows, ns in (8, 100), (64, 900), (16, 200):
        made.kernel("_ZN3lib6gatherEPKfi", 1, ns, op=made.operator("aten::relu", {"self": tensor(rows, 4)}))
    path = made.write(tmp_path / "a.khook")

    def shown(name):
        return json.loads(khook("show", name, path, "--format", "json").stdout)

    assert shown("relu") == shown("aten::relu")
    assert [operator["args"]["self"]["shape"] for operator in shown("relu")["operators"]] == [[64, 4]]
    assert shown("gather")["total_ns"] == shown("_ZN3lib6gatherEPKfi")["total_ns"] == 1200
    assert "[64, 4]" in khook("repro", "aten::relu", path).stdout
    assert "nor a name in this profile" in khook("show", "rel", path, status=1).stderr


@pytest.mark.parametrize("columns", [60, 80])
def test_the_first_screen_keeps_a_products_shape(khook, run, columns):
    lines = khook("report", env={"COLUMNS": columns}).stdout.splitlines()
    row = next(line for line in lines if " aten::mm " in line)
    assert "bf16 [32,4096] x [4096,14336]" in row
    assert ("of memory peak" in row) == (columns == 80)
    assert max(map(len, lines)) <= columns


def on_terminal(*words, streams=("stderr",), status=0):
    """Runs khook with these streams on a terminal of 60 columns. Gives what came there, and what came on stdout."""
    controller, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    options = {"stdout": subprocess.PIPE, **dict.fromkeys(streams, terminal)}
    result = subprocess.run([KHOOK, *words], env=clean_environment({"COLUMNS": None, "TERM": "xterm"}), **options)
    assert result.returncode == status
    os.write(terminal, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    return shown[:-1].decode(), (result.stdout or b"").decode()


def test_a_piped_summary_fits_the_terminal_and_a_saved_one_does_not_shrink(run, tmp_path):
    _, piped = on_terminal("report", run)
    assert max(len(line) for line in piped.splitlines() if str(run) not in line) <= 60
    on_terminal("report", run, "-o", tmp_path / "saved")
    assert "p99" in (tmp_path / "saved").read_text()


def test_the_page_is_not_poured_into_a_terminal(run):
    shown, _ = on_terminal("report", run, "--format", "html", streams=("stdout", "stderr"), status=2)
    assert "-o report.html" in shown


def test_a_long_trace_shows_progress_on_a_terminal_only(khook, tmp_path):
    path = tmp_path / "long.json.gz"
    path.write_bytes(gzip.compress(model_trace(**{f"note{i}": "x" * (1 << 20) for i in range(40)}).encode(), 1))
    shown, _ = on_terminal("report", path)
    assert re.fullmatch(r"\r\x1b\[Kkhook: 3\d.\d MiB read of long.json.gz\r\x1b\[K", shown)
    assert khook("report", path).stderr == ""


def test_the_first_screen_points_at_warnings_that_came_earlier(sim):
    run = sim.run("documented_server", env={"KHOOK_CUPTI": "/no/such.so"})
    assert run.stderr.count("cannot be loaded") == 1
    assert "1 warning came while the program ran" in run.stderr


def test_a_tiny_change_has_no_sign(khook, tmp_path):
    for name, ns in ("old", 1_000_000), ("new", 999_999):
        made = Recording()
        made.kernel("gemm", 10, ns)
        made.write(tmp_path / name / "a.khook")
    assert "10.0 ms, 0%" in khook("diff", "old", "new").stdout


def test_top_names_the_heaviest_shape_of_the_moment(tmp_path):
    def write(small_calls):
        made = Recording(ended=RUNNING, start_ns=time.time_ns())
        made.clock = time.time_ns() + 3600 * 10**9  # so that it never looks silent
        for rows, calls, ns in (4096, 1, 9_000_000), (8, small_calls, 1000):
            made.kernel("relu", calls, ns, op=made.operator("aten::relu", {"self": tensor(rows, 4)}))
        made.write(tmp_path / "next").rename(tmp_path / "a.khook")

    write(1)
    command = [KHOOK, "top", tmp_path, "--interval", "0.1", "--frames", "600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=clean_environment()) as top:
        rows = (line for line in top.stdout if line.startswith("aten::relu"))
        try:
            assert "[4096,4]" in next(rows)
            write(50)
            assert "[8,4]" in next(row for row in rows if "[4096,4]" not in row)
        finally:
            top.terminate()


def test_a_table_names_the_columns_that_it_left_out(khook, run):
    assert "p50, efficiency" in khook("report", "--by", "op", env={"COLUMNS": 60}).stdout.splitlines()[-1]
    for words, columns in ([], 200), (["--format", "json"], 60), (["--format", "md"], 60):
        assert "wider" not in khook("report", "--by", "op", *words, env={"COLUMNS": columns}).stdout


def test_graphs_are_told_apart_by_their_batch_size(khook, tmp_path):
    made = Recording()
    for batch in 1, 16:
        norm = made.operator("aten::_fused_rms_norm", {"input": tensor(batch, 1024), "weight": tensor(1024)})
        graph = made.graph(1)
        made.kernel("norm", 5, 3000, op=norm, graph=graph)
        made.site("graph", launched=5, amount=15_000, graph=graph)
    text = khook("report", made.write(tmp_path / "a.khook"), "--by", "graph", env={"COLUMNS": 60}).stdout
    assert "[1," in text
    assert "[16," in text


def test_native_frames_are_folded_beside_python_ones(khook, tmp_path):
    made = Recording()
    native = made.stack(*[("/no/libcublas.so", "", address) for address in (1, 2, 3)], ("/no/python", "", 4))
    made.kernel("called", 1, 100, native_stack=native, python_stack=made.stack(("/app/a.py", "main", 7)))
    made.kernel("closed", 1, 100, native_stack=native)
    path = made.write(tmp_path / "a.khook")
    text = khook("show", "called", path).stdout
    assert (text.count("libcublas.so"), text.count("(+2 there)")) == (1, 1)
    assert khook("show", "called", path, "--top", 0).stdout.count("libcublas.so") == 3
    assert khook("show", "closed", path).stdout.count("libcublas.so") == 3


def test_a_bare_kernel_is_offered_for_capture_and_not_for_repro(khook, tmp_path):
    made = Recording()
    made.kernel("closed", 1, 100, op=made.operator("closed", [7], "kernel"))
    made.write(tmp_path / "khook-out/one/a.khook")
    last = khook("report").stdout.splitlines()[-1]
    assert "repro" not in last
    assert "khook run --capture k" in khook(*last.split()[2:]).stdout.splitlines()[-1]


@pytest.mark.parametrize(("calls", "efficiency"), [(1, "first call only"), (2, "of memory peak")])
def test_events_give_no_efficiency_for_a_first_call(khook, tmp_path, calls, efficiency):
    """On an H100, a sum that CUPTI timed at 3.5 us took 5.3 ms between events, because its code was being loaded."""
    made = Recording(timer=EVENTS)
    made.kernel("relu", calls, 5_280_000, op=made.operator("aten::relu", {"self": tensor(96, 256)}))
    assert efficiency in khook("report", made.write(tmp_path / "a.khook"), "--by", "op").stdout
