"""Whatever the machine or the program does to khook, the program's output and status are those of a run without it."""

import shutil
import subprocess
import sys

import pytest

from tests.support.agreement import assert_agrees, counts, report, warnings
from tests.support.harness import PROGRAMS, wait_until
from tests.support.puppet import GPU, Puppet, run_lines

WORK = "use(); [work(f'k{i}', 20, n=i) for i in range(100)]; replay(capture('g', [1, 2]), 10)"
FAREWELL = "print('served'); sys.exit(3)"


def unharmed(sim, *lines, **options):
    run = run_lines(sim, *lines, FAREWELL, status=3, **options)
    assert run.stdout == "served\n"
    return run


@pytest.fixture
def full_disk(tmp_path):
    flag = tmp_path / "full"
    return flag, {"FULL_WHILE": flag, "LD_PRELOAD": PROGRAMS / "libfull_disk.so"}


def test_disk_that_is_full_from_the_start(sim, full_disk):
    flag, env = full_disk
    flag.touch()
    run = unharmed(sim, WORK, env=env)
    assert run.stderr.count("No space left on device") == 1


def test_disk_that_fills_keeps_the_last_whole_state_and_catches_up(sim, full_disk, timer):
    flag, env = full_disk
    puppet = Puppet(sim, env={**env, "KHOOK_TIMER": timer})
    puppet.do("use(); work('early', 10)")
    puppet.wait_for_times(10)
    flag.touch()
    puppet.do(WORK)
    wait_until(lambda: "No space left on device" in puppet.run.stderr)
    assert counts(report(puppet.run.out))["early"] == 10
    flag.unlink()
    assert_agrees(puppet.finish(), timer)


def test_disk_that_hangs_holds_up_neither_launches_nor_the_exit(sim, full_disk):
    flag, env = full_disk
    puppet = Puppet(sim, env={**env, "STUCK": 1, "SIMGPU_FAST": 1})
    puppet.do("use(); work('early', 10)")
    puppet.wait_for_times(10)
    flag.touch()
    puppet.do("work('many', 100_000)")
    assert counts(puppet.finish().summary)["early"] == 10


@pytest.mark.parametrize("out", ["/proc/khook", "a-file/below", "x" * 300, "deep/" * 800], ids=lambda out: out[:12])
def test_output_folder_that_cannot_be_made(sim, out):
    (sim.folder / "a-file").touch()
    run = unharmed(sim, WORK, env={"KHOOK_OUT": out})
    [line] = run.stderr.splitlines()
    assert line.startswith("khook: not recording") and "KHOOK_OUT" in line
    assert run.ledger.calls["cuEventRecord"] == 0


def test_output_folder_that_is_deleted(sim, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    puppet.do("use(); work('early', 10)")
    shutil.rmtree(puppet.run.out)
    wait_until(lambda: "was deleted" in puppet.run.stderr)
    puppet.do(WORK)
    run = puppet.finish()
    assert len(run.stderr.splitlines()) == 1
    assert not run.out.exists()


@pytest.mark.parametrize("limit", [0, 100, 20_000, 1_000_000])
def test_limit_on_the_size_of_files(sim, limit):
    """The signal is fatal by default, and the ledger and the output go where the limit does not reach."""
    lines = f"signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, -1))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    no_ledger = "del os.environ['SIMGPU_LEDGER']"
    run = sim.start(sys.executable, GPU, no_ledger, lines, WORK, "work('many', 50_000)", FAREWELL, **pipes)
    stdout, stderr = run.process.communicate(timeout=120)
    assert (stdout, run.returncode) == ("served\n", 3)
    if limit == 1_000_000:
        assert counts(run.summary)["many"] == 50_000
    else:
        assert "File too large" in stderr


@pytest.mark.parametrize("spare_mb", [0, 2, 8, 16, 24, 40, 400])
def test_limit_on_address_space(sim, spare_mb, timer):
    """The simulated driver has taken what it needs when the limit comes, and khook starts after that."""
    lines = f"""
libc = ctypes.CDLL("libc.so.6")
libc.dlsym.restype = c_void_p
bare_init = libc.dlsym(c_void_p(driver()._handle), b"cuInit")
assert ctypes.CFUNCTYPE(c_int, c_int)(bare_init)(0) == 0
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + ({spare_mb} + 4) * 2**20, -1))
use(); work('a', 100)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
"""
    run = unharmed(sim, lines, env={"KHOOK_TIMER": timer})
    if spare_mb == 400:
        assert_agrees(run, timer)
    elif "khook: " not in run.stderr:
        assert counts(run.summary) == {"a": 100}


@pytest.mark.parametrize("limit", [4, 6, 32])
def test_few_descriptors(sim, limit):
    lines = f"del os.environ['SIMGPU_LEDGER']; driver(); resource.setrlimit(resource.RLIMIT_NOFILE, ({limit}, {limit}))"
    run = unharmed(sim, lines, WORK, "open('/dev/null').close()")
    assert "ulimit -n" in run.stderr if limit < 32 else counts(run.summary)["g"] == 20


@pytest.mark.parametrize("stacks", ["first", "all"])
def test_program_that_closes_every_descriptor_and_reuses_the_numbers(sim, stacks):
    puppet = Puppet(sim, env={"KHOOK_STACKS": stacks})
    puppet.do("del os.environ['SIMGPU_LEDGER']; use(); work('early', 10)")
    puppet.wait_for_times(10)
    puppet.do("os.closerange(3, 2000); own = os.open('own', os.O_CREAT | os.O_RDWR)")
    puppet.do("[os.dup2(own, number) for number in [*range(own + 1, 20), 1000]]")
    puppet.do(WORK)
    summary = puppet.finish().summary
    assert (counts(summary)["early"], counts(summary)["k99"]) == (10, 20)
    assert (sim.folder / "own").read_bytes() == b""


def test_program_that_changes_directory(sim):
    run = unharmed(sim, "os.mkdir('a'); os.chdir('a')", WORK, "os.chdir('/')", env={"KHOOK_OUT": None})
    assert_agrees(run)
    assert list((sim.folder / "a").iterdir()) == []


def test_closed_stderr_whose_number_is_now_a_file_of_the_programs(sim):
    lines = "os.close(2); assert os.open('own', os.O_CREAT | os.O_WRONLY) == 2"
    run = unharmed(sim, lines, WORK, env={"KHOOK_TIMER": "nonsense"})
    assert (sim.folder / "own").read_bytes() == b""
    assert "KHOOK_TIMER" in warnings(run.summary)


def test_closed_standard_streams_are_not_taken_by_khook(sim):
    lines = "del os.environ['SIMGPU_LEDGER']; os.close(0); os.close(2)"
    unharmed(sim, lines, WORK, "assert [os.open('/dev/null', 0) for _ in 'ab'] == [0, 2]")


def test_stderr_that_nobody_reads_raises_no_signal(sim):
    lines = ["signal.signal(signal.SIGPIPE, signal.SIG_DFL); input()", WORK, FAREWELL]
    run = sim.start(sys.executable, GPU, *lines, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env={"KHOOK_X": 1})
    run.process.stderr.close()
    print(file=run.process.stdin, flush=True)
    assert_agrees(run.finish(status=3))


def test_thousands_of_short_threads(sim, timer):
    lines = """
use(); kernel('a')
def count_mappings(): return len(open('/proc/self/maps').readlines())
for i in range(3000):
    thread = threading.Thread(target=lambda: use() or launch('a'))
    thread.start(); thread.join()
    before = count_mappings() if i == 100 else None if i < 100 else before
assert count_mappings() < before + 200
"""
    assert_agrees(unharmed(sim, lines, env={"KHOOK_TIMER": timer}), timer)
