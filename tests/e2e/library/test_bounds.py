"""Memory and files stay bounded, and totals exact, whatever the program does."""

from tests.support.agreement import assert_counts_agree, assert_times_agree, warnings
from tests.support.harness import PROGRAMS, wait_until
from tests.support.puppet import run_lines

MEGABYTE = 1_000_000
FAST = {"SIMGPU_FAST": 1}


def recording_size(run):
    return sum(path.stat().st_size for path in run.folder.glob("*.khook"))


def test_ever_changing_shapes_pointers_and_range_names(sim, timer):
    """More launches than the timeline's ring and every table hold. Only khook's own memory counts."""
    without = int(sim.run("churn", 20_000, khook=False, env=FAST).stdout.split()[0])
    run = sim.run("churn", 1_000_000, env={**FAST, "KHOOK_TIMER": timer})
    peak = int(run.stdout.split()[0]) - without
    print(f"{timer}: heap {peak * 1024 / MEGABYTE:.1f} MB, recording {recording_size(run) / MEGABYTE:.1f} MB")
    assert peak * 1024 < 64 * MEGABYTE
    assert recording_size(run) < 160 * MEGABYTE
    assert_counts_agree(run.summary, run.ledger)
    if timer == "cupti":
        assert_times_agree(run.summary, run.ledger)
    assert run.summary["coverage"]["folded"] == 0
    assert "its bound on shapes" in warnings(run.summary)


def test_memory_stays_bounded_while_the_disk_is_full(sim):
    flag = sim.folder / "full"
    without = int(sim.run("churn", 20_000, khook=False, env=FAST).stdout.split()[0])
    run = sim.start("churn", 1_000_000, env={**FAST, "FULL_WHILE": flag, "LD_PRELOAD": PROGRAMS / "libfull_disk.so"})
    wait_until(lambda: list(run.out.glob("*/.watcher-*")))
    flag.touch()
    peak = int(run.finish().stdout.split()[0]) - without
    print(f"full disk: heap {peak * 1024 / MEGABYTE:.1f} MB")
    assert "No space left" in run.stderr
    assert peak * 1024 < 64 * MEGABYTE


def test_long_run_of_the_same_kernels_has_a_summary_of_the_same_size(sim):
    """A trace of one epoch runs to gigabytes. Here the timeline is capped, and says that it is not whole."""
    env = {**FAST, "KHOOK_TIMELINE": "1M"}
    short, long = (sim.run("churn", launches, "steady", env=env) for launches in (1000, 10_000_000))
    assert_counts_agree(long.summary, long.ledger)
    assert (long.folder / "summary.json").stat().st_size < 1.2 * (short.folder / "summary.json").stat().st_size
    assert recording_size(long) < 1.5 * MEGABYTE
    assert [run.summary["processes"][0]["timeline_whole"] for run in (short, long)] == [True, False]


def test_exit_after_ten_million_launches_names_the_one_that_never_ends(sim):
    summary = sim.run("churn", 10_000_000, "steady", "endless", env=FAST).summary
    assert (summary["coverage"]["executions"], summary["coverage"]["timed"]) == (10_000_001, 10_000_000)
    assert summary["processes"][0]["ended"] == "exit", "the last write was made before exit's deadline"
    assert warnings(summary).endswith("without a time: kernel7")


def test_totals_need_no_timeline(sim):
    run = sim.run("churn", 50_000, "steady", env={**FAST, "KHOOK_TIMELINE": 0})
    assert_times_agree(run.summary, run.ledger)
    assert recording_size(run) < 200_000


def test_small_run_leaves_small_files(sim):
    run = run_lines(sim, "use(); work('a', 10); time.sleep(1)")
    assert sum(path.stat().st_size for path in run.folder.iterdir()) < 100_000
