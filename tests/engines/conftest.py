import pytest

from tests.support.harness import Simulator


@pytest.fixture(scope="module")
def outcome(request, tmp_path_factory):
    """Runs the job that a test is parametrized with, once for all of the module's tests."""
    sim = Simulator(tmp_path_factory.mktemp(request.param.engine))
    try:
        yield request.param.run(sim)
    finally:
        # A worker can outlive the process that started it.
        for run in sim.runs:
            run.kill()
