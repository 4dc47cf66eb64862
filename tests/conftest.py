"""A real Kafka broker, shared by the tests. DETECTOR_TEST_BROKER names one that is already running."""

import os
import shutil

import pytest

# As in the command line, which sets these too late for tests that run it in this process: idle threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Output wraps to the terminal, whose width must not decide a test.
os.environ.pop("COLUMNS", None)


@pytest.fixture(scope="session")
def java():
    """Skips where a broker cannot be started, but never in CI."""
    if not shutil.which("java"):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the Kafka tests need Java 17 or later, and Maven")


@pytest.fixture(scope="session")
def broker(request, tmp_path_factory):
    from benchmarks.daemon_rig import any_broker

    if not os.environ.get("DETECTOR_TEST_BROKER"):
        request.getfixturevalue("java")
    with any_broker(tmp_path_factory.mktemp("kafka")) as address:
        yield address


@pytest.fixture
def deployment(broker, tmp_path):
    from benchmarks.daemon_rig import Deployment

    with Deployment(broker, tmp_path / "deployment") as made:
        yield made
        for worker in made.workers:
            print(worker.log())  # shown when the test fails
