"""The library as a guest: in programs that never use CUDA, and beside other preloads."""

import re
import subprocess
import sys

import pytest

from tests.support.agreement import assert_agrees, counts, warnings
from tests.support.harness import LIBRARY, PROGRAMS, ROOT, clean_environment
from tests.support.puppet import run_lines

PROBE = """
import ctypes, os, signal
own = ctypes.CDLL(None)
print([name for name in ("cuInit", "cuLaunchKernel", "cublasGemmEx", "cuptiSubscribe") if hasattr(own, name)])
print(os.listdir("/proc/self/task") == [str(os.getpid())], sorted(os.listdir("/proc/self/fd")))
print([line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))])
try:
    own.cuNothing
except AttributeError as error:
    print(error)
"""

COMMANDS = {
    "ls": ["ls", "-a", ROOT / "common", "missing"],
    "bash": ["bash", "-c", "echo a | tr a b; (exit 3); echo $?; missing; exec sh -c 'exit 7'"],
    "git": ["git", "hash-object", ROOT / "Makefile"],
    "gcc": ["gcc", "-S", "-o", "-", f"-I{ROOT}", ROOT / "common/map.c"],
    "python": [sys.executable, "-c", PROBE],
    "killed": ["sh", "-c", "kill -TERM $$"],
}


def outcome(command, folder, *preloads):
    environment = clean_environment({"LD_PRELOAD": " ".join(map(str, preloads)), "KHOOK_TIMER": "nonsense"})
    result = subprocess.run(command, env=environment, cwd=folder, capture_output=True, timeout=120)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_program_without_cuda_behaves_the_same_and_leaves_no_file(tmp_path, name):
    assert outcome(COMMANDS[name], tmp_path, LIBRARY) == outcome(COMMANDS[name], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_failed_start_of_cuda_leaves_no_file(sim):
    run = run_lines(sim, "print(driver().cuInit(0))", env={"SIMGPU_INIT_ERROR": 100})
    assert (run.stdout, run.stderr, run.out.exists()) == ("100\n", "", False)


@pytest.fixture(params=["before", "after"])
def beside(request):
    """The two preloads in one order or the other."""
    return lambda other: [PROGRAMS / other, LIBRARY][:: 1 if request.param == "before" else -1]


def test_rtld_next_finds_what_it_would_without_khook(sim, tmp_path, beside):
    preloads = " ".join(map(str, beside("libnext_user.so")))
    with_both = run_lines(sim, "print(os.getuid() - os.geteuid())", khook=False, env={"LD_PRELOAD": preloads})
    assert with_both.stdout == "12345\n"


def test_preload_that_wraps_a_launch_still_sees_it(sim, beside):
    env = {"LD_PRELOAD": " ".join(map(str, beside("libnext_user.so")))}
    run = sim.run("hooked_calls", "mixed", khook=False, env=env)
    assert run.stdout == "the other preload saw 1001 launches\n"
    assert_agrees(run)


def test_preload_that_wraps_dlsym_still_answers(sim, beside, timer):
    env = {"LD_PRELOAD": " ".join(map(str, beside("libdlsym_user.so"))), "KHOOK_TIMER": timer}
    run = run_lines(sim, "use(); work('a', 3); print(ctypes.CDLL(None).only_in_the_shim())", khook=False, env=env)
    assert run.stdout == "42\n"
    assert_agrees(run, timer)


def test_shims_own_pointers_are_wrapped_unless_their_abi_is_unknown(sim):
    lines = f"""
use()
look_up, answer = ctypes.CDLL('{PROGRAMS}/libdriver_shim.so').cuGetProcAddress_v2, c_void_p()
look_up(b'cuMemsetD8', byref(answer), 12000, c_uint64(0), None)
print(ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_size_t)(answer.value)(create('cuMemAlloc_v2', c_size_t(64)), 0, 64))
look_up(b'cuMemsetD8', byref(answer), 99000, c_uint64(0), None)
print(ctypes.CFUNCTYPE(c_int)(answer.value)())
"""
    run = run_lines(sim, lines)
    assert run.stdout.split() == ["0", "801"]
    assert_agrees(run)
    assert "cuMemsetD8" in [call["name"] for call in run.summary["calls"]]
    assert "1 driver look-up" in warnings(run.summary)


def test_injection_variable_is_a_second_way_in(sim):
    run = run_lines(sim, "use(); work('a', 3, n=9)", khook=False, env={"CUDA_INJECTION64_PATH": LIBRARY})
    assert_agrees(run)
    assert [op["args"] for op in run.shapes["operators"]] == [{"0": {"raw": 9, "size": 4}}]


def test_library_needs_only_libc():
    dynamic = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"(libc|libdl|libpthread|ld-linux.*)\.so", name)] == []


def test_library_exports_only_its_hooks():
    lines = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True).splitlines()
    symbols = [line.split()[2] for line in lines if line.split()[1] != "A"]
    hook = (
        r"(cu[A-Z]\w+|TVMFFIFunctionCall|ggml_backend_cuda_init|_ZN3c1027report\w+)@KHOOK"
        r"|(cublas|cudnn|cufft|cupti|nccl)\w+@[\w.]+|dlsym@.*"
        r"|(f?exec[lv]p?e?|_[eE]xit|posix_spawnp?|kill|raise|getenv|InitializeInjection(Nvtx2|NvtxExtension)?)(@@.*)?"
    )
    assert "cuLaunchKernel@KHOOK" in symbols
    assert [symbol for symbol in symbols if not re.fullmatch(hook, symbol)] == []


def test_program_sees_no_child_signal_handler_or_output(sim, timer):
    lines = """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
threading.Thread().start()  # glibc takes a signal for itself with the first thread
use(); work('a')
print(signal.sigpending(), [line for line in open('/proc/self/status') if line.startswith(('SigIgn', 'SigCgt'))])
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print('no children')
"""
    run = run_lines(sim, lines, env={"KHOOK_TIMER": timer})
    assert run.stdout == run_lines(sim, lines, khook=False).stdout
    assert "no children" in run.stdout


def test_files_are_private(sim):
    run = run_lines(sim, "os.umask(0); use(); work('a')")
    assert [path for path in [run.out, run.folder, *run.folder.iterdir()] if path.stat().st_mode & 0o077] == []


def test_bad_settings_get_the_default_and_one_warning_each(sim):
    env = {"KHOOK_TIMER": "fast", "KHOOK_TIMLINE": "1M", "KHOOK_QUIET": " Yes "}
    run = run_lines(sim, "use(); work('a')", env=env)
    assert_agrees(run)
    bad_value, bad_name = run.stderr.splitlines()
    assert "KHOOK_TIMER" in bad_value and "auto|cupti|events" in bad_value
    assert "KHOOK_TIMLINE is not a setting" in bad_name


def test_program_may_set_its_own_settings_before_cuda_starts(sim):
    run = run_lines(sim, "os.environ['KHOOK_TIMER'] = ' Events'; use(); work('a', 2)")
    assert_agrees(run, "events")
    assert counts(run.summary) == {"a": 2}
