"""Which processes share a run, and how their devices and ranks are told apart."""

import sys

import pytest

from tests.support.agreement import assert_agrees, counts, report
from tests.support.harness import PROGRAMS
from tests.support.puppet import GPU, Puppet, run_lines

TORCHRUN = {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": 2}
LAUNCHERS = {
    "torchrun": lambda job, rank: {
        **TORCHRUN,
        "RANK": rank,
        "TORCHELASTIC_ERROR_FILE": f"/tmp/torchelastic_x/none_{job}/attempt_0/{rank}/error.json",
    },
    "mpi": lambda job, rank: {"PMIX_NAMESPACE": f"prterun-host-{job}@1", "OMPI_COMM_WORLD_RANK": rank},
    "slurm": lambda job, rank: {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": job, "SLURM_PROCID": rank},
    "named": lambda job, rank: {"KHOOK_RUN": f"job{job}", "PMI_RANK": rank},
}


def run_folders(out):
    return sorted(path for path in out.iterdir() if not path.is_symlink())


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_share_a_run_and_two_jobs_at_once_do_not(sim, launcher):
    out = sim.folder / "out"
    places = [(job, rank) for job in (1, 2) for rank in (0, 1)]
    puppets = [Puppet(sim, env={"KHOOK_OUT": out, **LAUNCHERS[launcher](*place)}) for place in places]
    for puppet, (job, rank) in zip(puppets, places):
        puppet.do(f"use(); work('job{job}', {1 + rank})")
    for puppet in puppets:
        puppet.finish()
    summaries = [report(folder) for folder in run_folders(out)]
    assert [counts(summary) for summary in summaries] == [{"job1": 3}, {"job2": 3}]
    assert [[process["rank"] for process in summary["processes"]] for summary in summaries] == [[0, 1], [0, 1]]
    assert sum(puppet.run.stderr.count("saved in") for puppet in puppets) == 2


def test_folders_of_two_machines_merge(sim):
    ranks = [
        run_lines(sim, f"use({rank}); work('a', {1 + rank})", env={"RANK": rank, "WORLD_SIZE": 2}) for rank in (0, 1)
    ]
    merged = report(*(run.out for run in ranks))
    assert (counts(merged), len(merged["devices"]), merged["warnings"]) == ({"a": 3}, 2, [])
    assert "1 of the job's 2 ranks is here" in ranks[0].summary["warnings"][0]


def test_finished_run_is_never_added_to(sim):
    env = {"KHOOK_OUT": sim.folder / "out", "KHOOK_RUN": "nightly"}
    runs = [run_lines(sim, f"use(); work('{name}')", env=env) for name in "ab"]
    assert [folder.name for folder in run_folders(runs[0].out)] == ["nightly", "nightly-2"]
    assert counts(runs[1].summary) == {"b": 1}


def test_shell_starts_a_run_for_each_command(sim):
    run = sim.run("bash", "-c", '"$0" launches; "$0" mixed; true', PROGRAMS / "hooked_calls")
    assert len(run_folders(run.out)) == 2


def test_devices_are_told_apart_by_uuid(sim):
    """Each worker sees its GPU as device 0."""
    worker = "[sys.executable, __file__, 'use(); work(\"a\")']"
    run = run_lines(sim, f"for i in '010': subprocess.run({worker}, env={{**os.environ, 'CUDA_VISIBLE_DEVICES': i}})")
    assert len(run.summary["processes"]) == 3
    assert len({device["uuid"] for device in run.summary["devices"]}) == len(run.summary["devices"]) == 2


RENAME = """
with open('/proc/self/stat') as file:
    start, end = map(int, file.read().rsplit(')', 1)[1].split()[45:47])
ctypes.memmove(start, os.environb[b'TITLE'].ljust(end - start, bytes(1)), end - start)
"""
TITLES = {
    "vllm": ["VLLM::Worker_TP0", "VLLM::Worker_TP1", "VLLM::EngineCore_DP0"],
    "vllm_replicas": [f"VLLM::Worker_DP{rank // 2}_TP{rank % 2}_EP{rank}" for rank in range(4)],
    "sglang_pipeline": [f"sglang::scheduler_PP{rank // 2}_TP{rank % 2}" for rank in range(4)],
    "sglang_attention": [f"sglang::scheduler_DP{rank // 2}_TP{rank}" for rank in range(4)],
}


@pytest.mark.parametrize("engine", TITLES)
def test_title_that_a_worker_takes_late_gives_its_rank(sim, engine):
    worker = [sys.executable, str(GPU), "use(); work('a')", RENAME]
    lines = f"for title in {TITLES[engine][::-1]}: subprocess.run({worker}, env={{**os.environ, 'TITLE': title}})"
    processes = run_lines(sim, lines).summary["processes"]
    assert [(process["title"], process["rank"]) for process in processes] == [
        (title, None if "EngineCore" in title else rank) for rank, title in enumerate(TITLES[engine])
    ]


def test_one_process_on_two_devices(sim, timer):
    lines = "use(0); work('a', 10, ns=100_000); use(1); work('b', 10, ns=300_000)"
    run = run_lines(sim, lines, env={"KHOOK_TIMER": timer})
    assert_agrees(run, timer)
    busy = [device["busy_ns"] for device in run.summary["devices"]]
    assert busy == [1_000_000, 3_000_000] if timer == "cupti" else len(busy) == 2


def test_rank_that_the_others_wait_for_is_named(sim, khook):
    """One of four ranks reaches each collective of 20 us 2 ms late, so the others' last that much longer."""
    env = {"KHOOK_OUT": sim.folder / "out", "KHOOK_RUN": "job", "WORLD_SIZE": 4, "SIMGPU_DEVICES": 4}
    puppets = [Puppet(sim, env={**env, "RANK": rank}) for rank in range(4)]
    for rank, puppet in enumerate(puppets):
        compute, collective = (2_500_000, 20_000) if rank == 2 else (500_000, 2_020_000)
        step = f"launch('gemm', ns={compute}); work('ncclDevKernel_AllReduce_Sum_f32_RING_LL', ns={collective})"
        puppet.do(f"use({rank})")
        puppet.do(f"for _ in range(50): {step}")
    for puppet in puppets:
        puppet.finish()
    for by in ([], ["--by", "rank"]):
        text = khook("report", puppets[0].run.out, *by).stdout
        assert "The others wait for rank 2 in collectives: about 100 ms each" in text
