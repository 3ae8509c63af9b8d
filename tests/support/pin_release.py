"""Pins a release: has it store runs, a capsule and benchmark results, and keeps them with its answers.

    make programs && scripts/setup clients
    python3 -m tests.support.pin_release NAME FOLDER

FOLDER holds the release's khook and libkhook.so, and the fixtures go to tests/fixtures/released/NAME/. The programs and
the simulated GPU are this checkout's, so every time in them is simulated. All runs from copies and links in STAGE,
which keeps the paths of the checkout and the home folder out of the files. Pin a release once, and never again.
"""

import json
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support import released
from tests.support.harness import BUILD, CLIENT_PROGRAMS, ROOT, SIMULATE, clean_environment, setup_variable
from tests.support.puppet import GPU
from tests.support.reproducing import compiler_settings

STAGE = Path("/tmp/khook-release")
STORED = STAGE / "stored"
KHOOK = STAGE / "khook"
PYTHON = STAGE / "bin/python"
PUPPET = [PYTHON, STAGE / "gpu.py"]
MLP = [STAGE / "examples/mlp", STAGE / "mlp.ptx"]
LIBRARY_CALLS = ["blas_calls forms", "blas_lt_calls split_k", "dnn_calls graph", "nccl_calls collectives"]
RANK_WORK = [
    "rank = int(os.environ['RANK']); use(rank)",
    "work('gemm', 3, ns=9000 + 4000 * rank); work('ncclDevKernel_AllReduce', 3, ns=9000 - 4000 * rank)",
]
KILLED_WORK = [
    "use(); work('warm_up', 4, n=1); fill(4096); sync(); time.sleep(3)",
    f"subprocess.run(['{KHOOK}', 'mark', 'warm', '{STORED}/killed'], check=True)",
    "replay(capture('node', [2, 3]), 5); [work('growing', n=n) for n in range(70)]; time.sleep(3)",
    "launch('unfinished', ns=FOREVER); time.sleep(3); os.kill(os.getpid(), signal.SIGKILL)",
]
# The name of each run, and the arguments of `khook run` that record it.
RUNS = {
    "cupti": ["--timer", "cupti", "--", *MLP],
    "events": ["--timer", "events", "--", *MLP],
    "whole_graphs": ["--graphs", "whole", "--timeline", "0", "--", *MLP],
    "libraries": ["--", "sh", "-c", " && ".join(f"{STAGE}/programs/{call}" for call in LIBRARY_CALLS)],
    "pytorch": ["--", PYTHON, STAGE / "ranges_and_collectives.py"],
    "triton": ["--", PYTHON, STAGE / "triton_add.py"],
    "ranks": ["--", "sh", "-c", 'for r in 0 1; do RANK=$r WORLD_SIZE=2 "$@"; done', "sh", *PUPPET, *RANK_WORK],
    "killed": ["--", *PUPPET, *KILLED_WORK],
    "captured": ["--capture", "axpy", "--", STAGE / "programs/capsule_cases", "plain"],
}
VIEWS = ["bucket", "kernel", "name", "op", "graph", "range", "stack", "stream", "rank", "copy", "call"]


def stage(release):
    shutil.rmtree(STAGE, ignore_errors=True)
    STORED.mkdir(parents=True)
    for name in "sim", "programs", "examples":
        shutil.copytree(BUILD / name, STAGE / name, symlinks=True)
    scripts = [GPU, CLIENT_PROGRAMS / "ranges_and_collectives.py", CLIENT_PROGRAMS / "triton_add.py"]
    for path in release / "khook", release / "libkhook.so", ROOT / "examples/mlp.ptx", *scripts:
        shutil.copy(path, STAGE)
    python = Path(setup_variable("TORCH_PYTHON"))
    PYTHON.parent.mkdir()
    shutil.copy(python, PYTHON)
    for part in "include", "lib":
        (STAGE / part).symlink_to(python.resolve().parents[1] / part)
    (STAGE / "site-packages").symlink_to(next(python.parents[1].glob("lib/*/site-packages")))


def on_gpu(*arguments, status=0, **variables):
    environment = {
        "BUILD": STAGE,
        "LD_LIBRARY_PATH": STAGE / "lib",
        "PYTHONPATH": STAGE / "site-packages",
        "PYTHONPYCACHEPREFIX": STAGE / "bytecode",
        "TRITON_CACHE_DIR": STAGE / "triton-cache",
        "LD_PRELOAD": STAGE / "sim/nccl/libnccl.so.2",
        "SIMGPU_DEVICES": 2,
        "SIMGPU_PLUGIN": STAGE / "programs/libcapsule_bodies.so",
        **variables,
    }
    command = [str(word) for word in (SIMULATE, KHOOK, *arguments)]
    result = subprocess.run(command, cwd=STORED, env=clean_environment(environment), stdout=subprocess.PIPE, text=True)
    assert result.returncode == status, command
    return result.stdout


def ask(*arguments):
    return subprocess.check_output([KHOOK, *arguments], cwd=STORED, env=clean_environment(), text=True)


def operators(run):
    return json.loads(ask("export", "shapes", run))["operators"]


def store():
    """Returns the commands that need a GPU, with their answers."""
    for name, arguments in RUNS.items():
        on_gpu("run", "--out", STORED, "--run", name, *arguments, status=-9 if name == "killed" else 0)
    (gemm,) = (row["id"] for row in operators("libraries") if row["name"] == "cublasSgemm")
    bench = ["bench", gemm, "--from", "libraries", "--repeat", "3"]
    compiler = compiler_settings(STAGE)
    for name, ns in ("before", 30000), ("after", 33000):
        files = ["-o", f"{name}.json", "--flagperf", f"{name}-flagperf.json"]
        on_gpu(*bench, *files, SIMGPU_DURATIONS=f"*={ns}", **compiler)
    measurements = [
        ["replay", "captured", "--repeat", "2", "--format", "json"],
        [*bench, "--format", "json"],
        [*bench, "--format", "csv"],
        [*bench, "--format", "flagperf"],
    ]
    return [{"arguments": each, "answer": on_gpu(*each, **compiler)} for each in measurements]


def questions_about(run):
    """Each is the form of the answer, and the command's arguments."""
    summary = json.loads(ask("report", run, "--format", "json"))
    yield "json", ["report", run, "--format", "json"]
    for view in VIEWS:
        for form in "json", "csv":
            yield form, ["report", run, "--by", view, "--format", form]
    for form in "text", "md", "html":
        yield "prose", ["report", run, "--format", form]
    exports = {"shapes": "json", "nsys-csv": "csv", "folded": "lines", "prometheus": "lines"}
    if summary["coverage"]["executions"] < 1000:
        exports.update({"trace": "json", "kernel-details": "csv", "sqlite": "sqlite"})
    for name, form in exports.items():
        yield form, ["export", name, run]
    for subject in (*summary["kernels"][:1], *summary["graphs"][:1], *operators(run)[:1]):
        yield "json", ["show", subject["id"], run, "--format", "json"]


def questions():
    for run in RUNS:
        yield from questions_about(run)
    graph = json.loads(ask("report", "cupti", "--format", "json"))["graphs"][0]["id"]
    parts = [["cupti", "--eager"], ["cupti", "--graph", graph], ["libraries", "--filter", "gemm"], ["cupti", "--top=1"]]
    for part in (*parts, ["killed", "--since", "warm"], ["killed", "--until", "warm"]):
        yield "json", ["report", *part, "--format", "json"]
    yield "json", ["export", "shapes", "pytorch", "--peak-tflops", "10", "--peak-gbps", "100"]
    pairs = [["cupti", "events"], ["cupti", "events", "--per", "decode"], ["cupti", "triton", "--work", "2,3"]]
    for form in "json", "csv":
        for pair in (*pairs, ["before.json", "after.json"], ["before-flagperf.json", "after-flagperf.json"]):
            yield form, ["diff", *pair, "--format", form]
        yield form, ["list", ".", "--format", form]
    yield "lines", ["classify", "ampere_sgemm_128x64_nn", "ncclDevKernel_AllReduce", "aten::softmax"]
    for name, run in ("aten::mm", "pytorch"), ("add_kernel", "triton"), ("cublasSgemm", "libraries"):
        yield "prose", ["repro", name, run]


def answer(form, arguments):
    if form == "sqlite":
        ask(*arguments, "-o", STAGE / "export.db")
        return released.database_as_json(STAGE / "export.db")
    printed = ask(*arguments)
    return None if form == "prose" else printed


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(name, release):
    folder = released.FOLDER / name
    stage(Path(release))
    answers = {"measurements": store()}
    # A stack's names come from the files that it points into, and no later reader has those.
    for path in STAGE / "site-packages", STAGE / "lib":
        path.unlink()
    for part in "sim", "programs", "examples", "bin":
        shutil.rmtree(STAGE / part)
    answers["questions"] = [
        {"form": form, "arguments": each, "answer": answer(form, each)} for form, each in questions()
    ]
    commands = re.findall(r"^  ([a-z-]+)   ", ask("help"), re.MULTILINE)
    answers["help"] = {command: ask("help", command) for command in commands}
    answers["symbols"] = released.exported_symbols(STAGE / "libkhook.so")

    folder.mkdir(parents=True)
    (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers, indent=1).encode()))
    with tarfile.open(folder / "stored.tar.xz", "w:xz") as archive:
        archive.add(STORED, "stored", filter=anonymous)
    shutil.rmtree(STAGE)


if __name__ == "__main__":
    main(*sys.argv[1:])
