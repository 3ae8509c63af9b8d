"""Fixtures for all suites. The paths and helpers behind them are in support/harness.py."""

import signal
from functools import partial
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "tests.support.harness", "tests.support.agreement", "tests.support.consistency", "tests.support.frameworks"
)

from tests.support import harness  # noqa: E402


def pytest_configure():
    """Under `nohup`, or in a script's background, these are ignored, and every program of a test would inherit that."""
    numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
    for number in numbers:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)


def simulator_in(folder):
    simulator = harness.Simulator(folder)
    yield simulator
    simulator.close()


@pytest.fixture
def sim(tmp_path):
    """sim.run("program", env={"KHOOK_TIMER": "events"}) gives a Run, with .summary, .shapes, .ledger and .stderr."""
    yield from simulator_in(tmp_path)


@pytest.fixture(scope="module")
def module_sim(tmp_path_factory):
    """`sim` for a module's own fixtures, so that several tests can look at one slow run."""
    yield from simulator_in(tmp_path_factory.mktemp("module"))


@pytest.fixture
def khook(tmp_path):
    """khook("report", path, status=0) runs the command in the test's folder, with no GPU."""
    return partial(harness.run_khook, cwd=tmp_path)


@pytest.fixture(params=["cupti", "events"])
def timer(request):
    """Runs a test once for each value of KHOOK_TIMER."""
    return request.param


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real traces and tables that may lie beside the checkout."""
    if not harness.SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return harness.SHARED_DATA


@pytest.fixture(scope="session")
def torch_python():
    """The Python that has PyTorch, Triton, transformers and tinygrad. For tests/clients only."""
    return Path(harness.setup_variable("TORCH_PYTHON"))


@pytest.fixture(scope="session")
def real_driver():
    """The folder of NVIDIA's own libcuda.so.1, which loads without a GPU. For tests/clients only."""
    found = sorted(Path(harness.setup_variable("REAL_DRIVER")).glob("**/libcuda.so.1"))
    if not found:
        pytest.skip("NVIDIA's driver library is absent: install micromamba and run `scripts/setup clients`")
    return found[0].parent
