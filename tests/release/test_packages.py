"""Each way to install khook gives one that profiles a program outside the checkout."""

import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.building import make
from tests.support.harness import BUILD, PROGRAMS, ROOT, clean_environment, setup_variable

MACHINE = platform.machine()
GLIBC_CEILING = (2, 28)
GLIBC_LIBRARIES = r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux-.*"

pytestmark = pytest.mark.timeout(1800)  # each of several tests compiles the whole project


def call(*command, **options):
    command = [str(word) for word in command]
    result = subprocess.run(command, capture_output=True, text=True, env=clean_environment(), **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stdout


def made_file(*arguments):
    return ROOT / re.search(r"^wrote (.*)", make(*arguments), re.M)[1]


def unpacked(folder, *arguments):
    call("tar", "xzf", made_file("tarball", *arguments), "-C", folder)
    (prefix,) = folder.iterdir()
    return prefix


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("tarball"))


@pytest.fixture(scope="module", params=sorted({MACHINE, "aarch64"}))
def portable(request, tmp_path_factory):
    """A machine's name, its unpacked tarball and its copy of glibc 2.28."""
    machine = request.param
    prefix = unpacked(tmp_path_factory.mktemp(machine), f"MACHINE={machine}")
    sysroot = Path(f"{setup_variable('PORTABLE')}-{machine}") / f"{machine}-conda-linux-gnu/sysroot"
    if not sysroot.is_dir():
        pytest.skip("glibc 2.28 is absent: install micromamba")
    return machine, prefix, sysroot


def assert_profiles(sim, khook):
    run = sim.run(khook, "run", "--", PROGRAMS / "saxpy", khook=False)
    assert sum(kernel["count"] for kernel in run.summary["kernels"]) == 20
    assert run.stderr.count("saved in") == 1


def assert_preloads(sim, library):
    run = sim.run("saxpy", khook=False, env={"LD_PRELOAD": library})
    assert sum(kernel["count"] for kernel in run.summary["kernels"]) == 20
    assert run.stderr.count("saved in") == 1


def assert_works(sim, prefix):
    library = call(prefix / "bin/khook", "lib-path").strip()
    assert Path(library).resolve() == (prefix / "lib/libkhook.so").resolve()
    assert_profiles(sim, prefix / "bin/khook")
    assert_preloads(sim, library)
    assert (prefix / "share/doc/khook/NOTICES.md").is_file()


def pip_installed(folder, requirement):
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", requirement)
    return folder


def test_tarball(sim, tarball):
    assert_works(sim, tarball)


def test_wheel(sim, tmp_path):
    assert_works(sim, pip_installed(tmp_path / "environment", made_file("wheel")))


def test_git_url(sim, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the source is no git checkout")
    assert_works(sim, pip_installed(tmp_path / "environment", f"git+{ROOT.as_uri()}"))


def test_install_and_uninstall(sim, tmp_path):
    place = [f"DESTDIR={tmp_path}/root", "PREFIX=/opt/khook"]
    prefix = tmp_path / "root/opt/khook"
    make("install", *place)
    assert_works(sim, prefix)
    bare = sim.run("saxpy", khook=False, env={"LD_PRELOAD": "libkhook.so", "LD_LIBRARY_PATH": prefix / "lib"})
    assert bare.summary["coverage"]["executions"] == bare.ledger.execution_count
    make("uninstall", *place)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


def test_the_pair_is_found_through_symbolic_links(sim, tarball, tmp_path):
    for name, target in {"commands/profile": "bin/khook", "libraries/hook.so": "lib/libkhook.so"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).symlink_to(tarball / target)
    assert_profiles(sim, tmp_path / "commands/profile")
    assert_preloads(sim, tmp_path / "libraries/hook.so")


def test_a_folder_with_spaces(sim, tarball, tmp_path):
    prefix = shutil.copytree(tarball, tmp_path / "my tools")
    assert_profiles(sim, prefix / "bin/khook")
    (tmp_path / "plain.so").symlink_to(prefix / "lib/libkhook.so")
    assert_preloads(sim, tmp_path / "plain.so")


def test_packages_need_only_glibc_2_28(portable):
    _, prefix, _ = portable
    for binary in [prefix / "bin/khook", *(prefix / "lib").rglob("*.so*")]:
        needs = call("readelf", "--dynamic", "--version-info", "--wide", binary)
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", needs)
        assert "libc.so.6" in libraries
        assert [name for name in libraries if not re.fullmatch(GLIBC_LIBRARIES, name)] == [], binary
        versions = re.findall(r"Name: GLIBC_([\d.]+)", needs.partition("Version needs")[2])
        assert max(tuple(map(int, version.split("."))) for version in versions) <= GLIBC_CEILING, binary


@pytest.fixture(scope="module")
def emulate(portable):
    """Runs a program of the portable build under qemu, with glibc 2.28's own loader and libraries."""
    machine, prefix, sysroot = portable
    make("portable-programs", f"MACHINE={machine}")
    build = BUILD / machine
    libraries = f"{sysroot}/lib64:{build}/sim:{build}/sim/cupti"

    def run(sim, program, *arguments, preloads=(), env=None):
        settings = ["-E", f"LD_LIBRARY_PATH={libraries}", "-E", "LD_PRELOAD=" + ":".join(map(str, preloads))]
        command = [f"qemu-{machine}", "-L", sysroot, *settings, build / program, *arguments]
        return sim.run(*command, khook=False, env=env)

    def profile(sim, program, *arguments, before=None, after=None, env=None):
        others = [[build / "programs" / name] if name else [] for name in (before, after)]
        recorded = run(sim, program, *arguments, preloads=[*others[0], prefix / "lib/libkhook.so", *others[1]], env=env)
        # qemu cannot start the command from inside the library, so the report is asked for afterwards.
        summary = json.loads(run(sim, prefix / "bin/khook", "report", recorded.folder, "--format", "json").stdout)
        assert summary["coverage"]["executions"] == recorded.ledger.execution_count > 0
        assert summary["coverage"]["unhooked"] == 0
        return recorded, summary

    return profile


EXAMPLE = ["examples/mlp", ROOT / "examples/mlp.ptx"]


def test_linked_program_on_old_glibc(sim, emulate, timer):
    run, summary = emulate(sim, *EXAMPLE, env={"KHOOK_TIMER": timer})
    assert [process["timer"] for process in summary["processes"]] == [timer]
    assert {tuple(each["path"]) for each in summary["ranges"]} == {("prefill",), ("decode",)}
    if timer == "cupti":
        assert sum(kernel["total_ns"] for kernel in summary["kernels"]) == run.ledger.kernel_total_ns


@pytest.mark.parametrize("route", ["dlsym", "table"])
def test_program_that_looks_the_driver_up_on_old_glibc(sim, emulate, route):
    emulate(sim, "programs/closed_source", *(["table"] if route == "table" else []))


@pytest.mark.parametrize("place", ["before", "after"])
def test_other_preloads_on_old_glibc(sim, emulate, place):
    run, _ = emulate(sim, *EXAMPLE, **{place: "libnext_user.so"})
    assert "the other preload saw 48 launches" in run.stdout
    emulate(sim, "programs/closed_source", **{place: "libdlsym_user.so"})
