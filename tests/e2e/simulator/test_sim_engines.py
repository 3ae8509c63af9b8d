"""What the simulated GPU has for inference engines, without one. khook is not loaded."""

import subprocess
import sys

import pytest

from tests.support.harness import BUILD, ROOT, clean_environment

NVML = {"LD_LIBRARY_PATH": BUILD / "sim/nvml"}
BIND = """
import socket, sys
listener = socket.socket(socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET)
if ":" in sys.argv[1]:
    listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
listener.bind((sys.argv[1], 0))
print(listener.getsockname()[0])
"""


@pytest.mark.parametrize("scenario", ["shared_memory", "large_memset", "questions", "runtime_library"])
def test_contract(sim, scenario):
    assert sim.run("sim_engines", scenario, khook=False, env=NVML).ledger.calls["cuInit"] >= 1


def test_nvml_refuses_bad_calls_and_leaves_the_driver_alone(sim):
    assert sim.run("sim_engines", "nvml_refusals", khook=False, env=NVML).ledger.pids == []


def test_nvml_describes_the_drivers_devices_whichever_are_visible(sim):
    machine = {"SIMGPU_DEVICES": 4, "SIMGPU_NAME": "Other", "SIMGPU_MEMORY": 1 << 30, "SIMGPU_CAPABILITY": 86}
    run = sim.run("sim_engines", "nvml_agrees", khook=False, env=NVML | machine | {"CUDA_VISIBLE_DEVICES": "2"})
    assert run.stdout == "2 of 4, capability 8.6\n"


@pytest.mark.parametrize(
    ("wanted", "given"), [("0.0.0.0", "127.0.0.1"), ("::", "::ffff:127.0.0.1"), ("127.0.0.2", "127.0.0.2")]
)
def test_a_socket_for_every_address_gets_loopback(sim, wanted, given):
    preload = {"LD_PRELOAD": BUILD / "sim/engines/libloopback.so"}
    run = sim.run(sys.executable, "-c", BIND, wanted, khook=False, env=preload, status=None)
    if "Address family not supported" in run.stderr:
        pytest.skip("this machine has no IPv6")
    assert run.stdout == given + "\n", run.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [(["vllm"], 2, "usage:"), (["other", "true"], 2, "usage:"), (["sglang", "true"], 1, "Run: scripts/setup sglang")],
)
def test_the_script_says_what_is_wrong(tmp_path, arguments, status, message):
    environment = clean_environment({"XDG_CACHE_HOME": tmp_path})
    result = subprocess.run([ROOT / "scripts/engine", *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == status
    assert message in result.stderr


def test_a_ledger_of_totals_has_the_same_totals(sim):
    whole = sim.run("sim_driver", "copies", khook=False).ledger
    totals = sim.run("sim_driver", "copies", khook=False, env={"SIMGPU_LEDGER_EXECUTIONS": 0}).ledger
    assert whole.executions and not totals.executions
    assert (totals.kernels, totals.copies) == (whole.kernels, whole.copies)
