import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

from detector.describe import describe
from detector.drill.traffic import demo_events
from detector.engine import Engine
from detector.events import frame
from detector.stream.log import DESCRIBED_BY, pack_rows, read_rows
from detector.warm_up import warm_up
from tests.signals.streams import unruly


def loaded_kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("detector.")]
    kernels = [one for module in modules for one in vars(module).values() if isinstance(one, Dispatcher)]
    return {(kernel.__module__, kernel.__name__, types) for kernel in kernels for types in kernel.overloads}


def kernels_missed():
    warm_up()
    warm, engine, mixed = loaded_kernels(), Engine(), unruly(3, "other")
    for events in (demo_events(), *([event] for event in mixed[:100]), mixed[100:]):
        engine.observe(read_rows(pack_rows(describe(frame(events))), {"describe": DESCRIBED_BY}))
    Engine().load(engine.dump())
    return sorted({(module, name) for module, name, _ in loaded_kernels() - warm})


def test_a_warm_worker_never_stops_for_a_kernel():
    # In a new process, since other tests have loaded them all into this one.
    code = "from tests.stream.test_warm_up import kernels_missed; print(kernels_missed())"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.stdout.strip() == "[]", done.stderr
