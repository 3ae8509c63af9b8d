"""Capture and replay, on kernels that have bodies in C, so that data really flows."""

import json
import shutil
import stat
import struct
import subprocess

import pytest

from tests.support.harness import KHOOK, PROGRAMS, run_khook

BODIES = {"SIMGPU_PLUGIN": PROGRAMS / "libcapsule_bodies.so", "SIMGPU_LEDGER_ARGUMENTS": 1}
AXPY_PARAMETERS = "(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {}"


def capture(sim, scenario, pattern="axpy", program="capsule_cases", **settings):
    variables = {f"KHOOK_{name.upper()}": value for name, value in settings.items()}
    return sim.run(program, scenario, env={**BODIES, "KHOOK_CAPTURE": pattern, **variables})


def capsules(run):
    """Hidden ones too: a capsule that was given up must leave nothing."""
    folder = run.folder / "capsules"
    return sorted(folder.iterdir()) if folder.exists() else []


def replay(sim, capsule, *flags, status=0, repeat=1):
    return sim.khook("replay", capsule, "--repeat", repeat, *flags, status=status, env=BODIES)


def replay_json(sim, capsule, *flags, **options):
    return json.loads(replay(sim, capsule, "--format", "json", *flags, **options).stdout)


def launches(run):
    kernels = (each for each in run.ledger.executions if each.kind == "kernel")
    return [(k.name, k.image_hash, k.grid, k.block, k.cluster, k.shared_bytes, k.arguments) for k in kernels]


def holds_output(capsule, line):
    return any(bytes.fromhex(line) in path.read_bytes() for path in capsule.glob("*.after"))


def warnings(run):
    return "\n".join(run.summary["warnings"])


@pytest.fixture
def capsule(sim):
    (only,) = capsules(capture(sim, "plain"))
    return only


@pytest.mark.parametrize(
    ("scenario", "labels"),
    [
        ("plain", {"argument 2", "argument 3"}),
        ("in_struct", {"argument 0"}),
        ("interior", {"arguments 2, 3"}),
        ("aliased", {"arguments 2, 3"}),
        ("stream_ordered", {"argument 2", "argument 3"}),
        ("virtual_memory", {"argument 2", "argument 3"}),
        ("library", {"argument 2", "argument 3"}),
        ("library_function", {"argument 2", "argument 3"}),
        ("configured", {"argument 2", "argument 3"}),
    ],
)
def test_a_deleted_programs_kernel_gives_the_same_bytes(sim, tmp_path, scenario, labels):
    program = tmp_path / "closed"
    subprocess.run(["strip", "-o", program, PROGRAMS / "capsule_cases"], check=True)
    plain = sim.run(program, scenario, khook=False, env=BODIES)
    run = capture(sim, scenario, program=program)
    program.unlink()
    assert (run.stdout, warnings(run)) == (plain.stdout, "")
    (found,) = capsules(run)
    assert holds_output(found, plain.stdout)
    moved = shutil.move(found, tmp_path / "elsewhere")

    replayed = replay(sim, moved, "--format", "json")
    result = json.loads(replayed.stdout)
    assert (result["match"], result["relocated"], result["program"]) == (True, False, None)
    assert {region["label"] for region in result["regions"]} == labels | {"global tally", "global factor"}
    assert sum(region["written_bytes"] for region in result["regions"]) > 256
    assert launches(replayed) == 3 * launches(run)

    relocated = replay(sim, moved, "--relocate")
    assert "outputs match exactly" in relocated.stdout
    assert "note: relocated" in relocated.stdout
    assert launches(relocated)[0] != launches(run)[0]


def test_a_stored_pointer_needs_all_memory(sim):
    (partial,) = capsules(capture(sim, "stored"))
    assert "KHOOK_CAPTURE_MEMORY=all" in replay(sim, partial, "--relocate", status=1).stderr
    run = capture(sim, "stored", capture_memory="all")
    (whole,) = capsules(run)
    assert holds_output(whole, run.stdout)
    result = replay_json(sim, whole)
    assert result["match"]
    assert sorted(region["bytes"] for region in result["regions"]) == [4, 4, 24, 1024, 1024]
    result = replay_json(sim, whole, "--relocate")
    assert result["match"]
    assert "1 pointer in the arguments and 2 in memory" in result["notes"][0]


@pytest.mark.parametrize("timer", ["cupti", "events"])
def test_an_in_place_kernel_starts_from_its_inputs_every_time(sim, timer):
    run = capture(sim, "ten_times", capture_skip=3, capture_count=2, timer=timer)
    lines = run.stdout.split()
    assert run.stdout == sim.run("capsule_cases", "ten_times", khook=False, env=BODIES).stdout
    first, second = capsules(run)
    assert holds_output(first, lines[3])
    assert holds_output(second, lines[4])
    result = replay_json(sim, first, repeat=10)
    assert result["match"]
    assert [result[key]["count"] for key in ("program", "cold", "warm")] == [10, 10, 10]
    assert result["captured_ns"] > 0
    assert "has 2 capsules" in replay(sim, run.out, status=1).stderr
    # khook's own copies are no part of the profile.
    assert {row["kind"]: row["count"] for row in run.summary["copies"]} == {"HtoD": 2, "DtoH": 10}
    assert run.summary["coverage"]["timed"] == 22


def test_globals_are_restored_and_pointers_to_them_follow(sim):
    (found,) = capsules(capture(sim, "globals", "tally_up"))
    assert struct.pack("f", 5 + 3 * 1) in [path.read_bytes() for path in found.glob("*.after")]
    result = replay_json(sim, found, repeat=3)
    assert result["match"]
    assert {region["label"] for region in result["regions"] if region["written_bytes"]} == {
        "global tally",
        "argument 0",
    }


def test_host_memory_is_replayed_on_the_device(sim):
    (found,) = capsules(capture(sim, "host_memory"))
    result = replay_json(sim, found)
    assert result["match"]
    assert all(any(f"1.00 KiB was {kind}" in note for note in result["notes"]) for kind in ("managed", "pinned"))


def test_a_changed_kernel_is_caught(sim, capsule, tmp_path):
    module = tmp_path / "changed.ptx"
    entries = "".join(f".entry {name}{AXPY_PARAMETERS}\n" for name in ("axpy", "axpy_rounded", "axpy_varying"))
    module.write_text(entries + ".entry other(.param .u64 n) {}\n")
    same = replay(sim, capsule, "--module", module)
    assert launches(same)[0][1] != launches(replay(sim, capsule))[0][1]
    assert "no global tally" in same.stdout

    rounded = ["--module", module, "--kernel", "axpy_rounded"]
    assert "outputs DIFFER" in replay(sim, capsule, *rounded, status=3).stdout
    text = replay(sim, capsule, *rounded, "--dtype", "float32", status=3).stdout
    assert "1 value; the first, at offset 28, is 1023.125 and was 1023" in text
    replay(sim, capsule, *rounded, "--dtype", "float32", "--atol", 0.12, "--rtol", 0, status=3)
    assert "largest error 0.125" in replay(sim, capsule, *rounded, "--dtype", "float32", "--atol", 0.13).stdout
    assert "results vary" in replay(sim, capsule, "--module", module, "--kernel", "axpy_varying", status=3).stdout
    assert "parameter 0 of this kernel has 8" in replay(sim, capsule, *rounded[:3], "other", status=1).stderr
    assert "has no kernel absent" in replay(sim, capsule, "--kernel", "absent", status=1).stderr
    module.write_bytes(b"\x7fELF\2\1")
    assert "cut short" in replay(sim, capsule, "--module", module, status=1).stderr


def test_another_geometry(sim, capsule):
    assert launches(replay(sim, capsule, "--grid", 2, "--block", "128,1"))[0][2:4] == ((2, 1, 1), (128, 1, 1))
    result = replay_json(sim, capsule, "--grid", 2, "--dtype", "float32", status=3)
    assert [(row["wrong"], row["first_wrong_offset"]) for row in result["regions"] if row["wrong"]] == [(128, 512)]
    assert "refuses the launch" in replay(sim, capsule, "--block", 2048, status=1).stderr


@pytest.mark.parametrize("flags", ["--grid 0", "--grid 1,2,3,4", "--block x", "--rtol 0.1", "--repeat 10001"])
def test_bad_flags(flags):
    named = "--dtype" if "rtol" in flags else flags.split()[0]
    assert named in run_khook("replay", *flags.split(), status=2).stderr


def test_kernel_and_operator_ids_choose_the_launch(sim):
    first = sim.run("capsule_cases", "plain", env=BODIES)
    kernel, operator = first.summary["kernels"][0]["id"], first.shapes["operators"][0]["id"]
    assert not capsules(first)
    run = capture(sim, "plain", kernel[:5].upper())
    assert [path.name for path in capsules(run)] == [f"{kernel}-1"]
    assert f"capsules/{kernel}-1" in (run.folder / "summary.txt").read_text()
    assert not capsules(capture(sim, "plain", f"{kernel}@5"))

    assert f"KHOOK_CAPTURE={kernel}@4,1,1 takes" in warnings(capture(sim, "plain", operator))
    words = ["run", "--out", first.out, "--capture", operator, "--", PROGRAMS / "capsule_cases", "plain"]
    assert f"capturing {kernel}@4,1,1" in sim.khook(*words, env=BODIES).stderr
    assert "match exactly" in replay(sim, first.out).stdout


@pytest.mark.parametrize(
    ("scenario", "pattern", "settings", "warning"),
    [
        ("plain", "absent", {}, "no launch matched KHOOK_CAPTURE=absent"),
        ("plain", "axpy", {"capture_skip": 1}, "KHOOK_CAPTURE_SKIP passed over"),
        ("plain", "(", {}, "neither an ID nor a regular expression"),
        ("plain", "axpy", {"start": "manual"}, "no launch matched"),
        ("collective", "nccl", {}, "a collective needs its peers"),
        ("interior", "axpy", {"capture_size": "1M"}, "at least 7 MiB, more than KHOOK_CAPTURE_SIZE"),
        ("interior", "axpy", {"capture_size": "8M"}, "at least 13 MiB, more than KHOOK_CAPTURE_SIZE"),
        ("small_disk", "axpy", {}, "File too large"),
        ("blocked", "axpy", {"capture_wait": "50ms"}, "did not end within KHOOK_CAPTURE_WAIT"),
    ],
)
def test_no_capsule_means_one_message_and_no_harm(sim, scenario, pattern, settings, warning):
    run = capture(sim, scenario, pattern, **settings)
    assert capsules(run) == []
    assert warnings(run).count(warning) == 1
    assert run.stdout == sim.run("capsule_cases", scenario, khook=False, env=BODIES).stdout


def test_capture_obeys_start_and_stop(sim):
    run = capture(sim, "profiled_part", start="profiler", capture_count=5)
    (found,) = capsules(run)
    assert holds_output(found, run.stdout.split()[1])


def test_with_capture_off_nothing_is_waited_for_or_read(sim):
    calls = sim.run("capsule_cases", "plain", env=BODIES).ledger.calls
    assert (calls["cuStreamQuery"], calls["cuMemcpyAsync"], calls["cuStreamSynchronize"]) == (0, 0, 1)


def test_a_stream_capture_is_never_disturbed(sim):
    run = capture(sim, "in_graph")
    assert run.stdout == sim.run("capsule_cases", "in_graph", khook=False, env=BODIES).stdout
    assert (run.ledger.calls["cuStreamQuery"], run.ledger.calls["cuMemcpyAsync"]) == (0, 0)
    assert "only its code and arguments are saved" in warnings(run)
    (found,) = capsules(run)
    assert sorted(path.name for path in found.iterdir()) == ["launch", "module.ptx"]
    result = replay_json(sim, found)
    assert result["match"] is None
    assert "runs on zeros" in result["notes"][0]


def test_a_kernel_that_faults_keeps_its_inputs(sim):
    run = capture(sim, "faulting")
    assert run.stdout == "700\n"
    assert "without outputs: the kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS" in warnings(run)
    assert "did not end well in the program either" in replay(sim, *capsules(run), status=1).stderr


def test_a_texture_is_refused(sim):
    (found,) = capsules(capture(sim, "texture", "sample"))
    assert "texture or surface" in replay(sim, found, status=1).stderr
    assert "proves little" in replay(sim, found, "--force").stdout


def test_a_capsule_is_private(capsule):
    assert {stat.S_IMODE(path.stat().st_mode) for path in capsule.iterdir()} == {0o600}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (capsule, capsule.parent)} == {0o700}


def test_damage_to_any_file_is_refused_before_a_gpu_is_needed(capsule):
    for path in capsule.iterdir():
        whole = path.read_bytes()
        for damaged in (whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:], whole[:-1], b"", None):
            path.unlink()
            if damaged is not None:
                path.write_bytes(damaged)
            message = run_khook("replay", capsule, status=1).stderr
            assert "damaged" in message or "cannot be read" in message
            assert path.name in message
            path.write_bytes(whole)
    launch = (capsule / "launch").read_bytes()
    (capsule / "launch").write_bytes(launch[:8] + struct.pack("<I", 2) + launch[12:])
    assert "use a newer khook" in run_khook("replay", capsule, status=1).stderr


def test_repro_and_bench_use_the_capsule(sim, tmp_path):
    run = capture(sim, "graph_then_eager")
    kernel = run.summary["kernels"][0]["id"]
    script = tmp_path / "repro.sh"
    run_khook("repro", kernel, run.folder, "-o", script)
    assert str(capsules(run)[1]) in script.read_text()
    path = {"PATH": f"{KHOOK.parent}:/usr/bin:/bin"}
    assert "match exactly" in sim.run("sh", script, "--repeat", 1, khook=False, env=BODIES | path).stdout
    assert "fixed inputs" in run_khook("repro", kernel, run.folder, "--vary", "0=1", status=2).stderr

    bench = sim.khook("bench", kernel, run.folder, "--repeat", 3, "--format", "json", env=BODIES)
    (row,) = json.loads(bench.stdout)["rows"]
    ran = next(each.duration for each in run.ledger.executions if each.kind == "kernel")
    assert (row["status"], row["warm_p50_ns"], row["flushed_p50_ns"]) == ("ok", ran, ran)
    assert bench.ledger.kernels["axpy"].count == 7
    (capsules(run)[1] / "module.ptx").unlink()
    assert "is damaged" in sim.khook("bench", kernel, run.folder, env=BODIES, status=1).stderr


def test_repro_says_when_a_kernel_ran_only_in_graphs(sim):
    for scenario, said in (("in_graph", True), ("graph_then_eager", False)):
        run = sim.run("capsule_cases", scenario, env=BODIES)
        message = run_khook("repro", run.summary["kernels"][0]["id"], run.folder, status=1).stderr
        assert "KHOOK_CAPTURE=" in message
        assert ("only inside CUDA graphs" in message) == said
