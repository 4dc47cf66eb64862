"""The Faust worker: its two stages, the reloading of rules, and the pages for probes and Prometheus.

Faust gives the lifecycle and the web server. Events stay out of its streams and tables, which acknowledge
a record before its results are safe and cost more per record than all of the detection.
"""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import faust
from faust.app import BootStrategy
from faust.web.base import BlueprintManager
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from detector.errors import UserError
from detector.stream.batches import guard_fetches
from detector.stream.connect import PASSING
from detector.stream.describer import Describer
from detector.stream.messages import configure_logging, report_stray_error
from detector.stream.metrics import WorkerMetrics
from detector.stream.observer import Observer
from detector.stream.owner import Shared
from detector.stream.reload import Watch, watch_folders
from detector.stream.settings import Http, Role, Settings
from detector.stream.snapshots import SnapshotStore
from detector.stream.topics import check_log, find_topics

DEFAULT_PORTS = range(9310, 9342)
DRAIN_SECONDS = 25
"""Within the 30 that Kubernetes allows by default. What is left undone is done again by the next owner."""
logger = logging.getLogger(__name__)


class _Boot(BootStrategy):
    enable_kafka = False

    def agents(self) -> list[Any]:
        return []


class _App(faust.App):
    BootStrategy = _Boot
    logger = logging.getLogger("faust")

    def _create_directories(self) -> None:
        """There are no tables to keep in them."""


class _Worker(faust.Worker):
    def _on_sigint(self) -> None:
        self._on_sigterm()

    def _on_sigusr2(self) -> None:
        """Faust would stop in a debugger."""


class Daemon(faust.Service):
    mundane_level = "debug"

    def __init__(
        self,
        settings: Settings,
        metrics: WorkerMetrics,
        name: str,
        warm_up: Callable[[], None],
        **options: Any,
    ) -> None:
        self._warm_up = warm_up
        super().__init__(**options)
        self.failure: BaseException | None = None
        self.drained = asyncio.Event()
        self._settings, self._metrics, self._name = settings, metrics, name
        self._stages: dict[Role, Describer | Observer] = {}
        self._working: list[asyncio.Task[None]] = []
        self._watches: list[Watch] = []
        if settings.role != "observe":
            self._stages["describe"] = Describer(settings, metrics)
        topics = [settings.topics.dead_letters, *(settings.input_topics if self._stages else ())]
        if settings.role != "describe":
            topics += filter(None, (settings.topics.alerts, settings.topics.shadow, settings.topics.scores))
            SnapshotStore(settings, 0).check()
        self._log_id = find_topics(settings, [*topics, settings.topics.log])[settings.topics.log].id
        for warning in check_log(settings):
            logger.warning("%s", warning)

    @property
    def ready(self) -> bool:
        return bool(self._working) and all(one.ready and not one.stopping for one in self._stages.values())

    @faust.Service.task
    async def _run(self) -> None:
        try:
            await asyncio.to_thread(self._prepare)
            self._working = [asyncio.create_task(self._keep_running(*item)) for item in self._stages.items()]
            await asyncio.shield(asyncio.gather(*self._working))
        except (Exception, asyncio.CancelledError) as error:
            if self.should_stop and isinstance(error, asyncio.CancelledError):
                raise
            self.failure = error
            signal.raise_signal(signal.SIGTERM)

    @faust.Service.timer(1)
    async def _reload(self) -> None:
        for watch in self._watches:
            await asyncio.to_thread(watch.poll)

    async def on_stop(self) -> None:
        for stage in self._stages.values():
            stage.stopping = True
        if self._working:
            await asyncio.wait(self._working, timeout=DRAIN_SECONDS)
        self.drained.set()

    def _prepare(self) -> None:
        logger.info("Loading the kernels; the first start on a machine compiles them, for a minute or so")
        self._warm_up()
        gc.freeze()  # or each batch of records would set off a search of all the compiler's objects
        gc.set_threshold(100_000)  # a batch's objects are freed by then, so they are not searched either
        if self._settings.role != "describe":
            watches = watch_folders(self._settings, self._metrics)
            self._watches = list(watches.values())
            self._stages["observe"] = Observer(
                Shared(self._settings, self._metrics, watches, self._name, self._log_id)
            )

    async def _keep_running(self, role: Role, stage: Describer | Observer) -> None:
        while not stage.stopping:
            try:
                await stage.run()
            except PASSING as error:
                logger.warning("The %s stage starts over from what is committed: %s", role, error)
                self._metrics.restarts.labels(role).inc()
                await asyncio.sleep(1)


def run(settings: Settings, warm_up: Callable[[], None]) -> NoReturn:
    configure_logging()
    guard_fetches()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_exception_handler(report_stray_error)
    loop.set_default_executor(ThreadPoolExecutor(2 * settings.log.partitions + 8))
    metrics, port = WorkerMetrics(), _free_port(settings.http)
    daemon = Daemon(settings, metrics, f"{socket.gethostname()}:{port}", warm_up, loop=loop)
    metrics.ready.set_function(lambda: daemon.ready)
    app = _App(settings.name, loop=loop, web_bind=settings.http.host, web_port=port)
    _add_pages(app, daemon, metrics)
    logger.info("Serving /metrics, /healthz and /readyz on http://%s:%d", settings.http.host, port)
    worker = _Worker(app, daemon, loop=loop, quiet=True, override_logging=False)
    worker.spinner = None
    loop.run_until_complete(worker.start())
    loop.run_until_complete(daemon.drained.wait())
    if isinstance(daemon.failure, UserError):
        print(f"error: {daemon.failure}", file=sys.stderr, flush=True)
    elif daemon.failure:
        logger.critical("The worker stops after an unexpected error", exc_info=daemon.failure)
    # A normal exit would wait for threads that may be compiling, or stuck on storage.
    os._exit(0 if daemon.failure is None else 2 if isinstance(daemon.failure, UserError) else 1)


def _add_pages(app: faust.App, daemon: Daemon, metrics: WorkerMetrics) -> None:
    app.web.blueprints = BlueprintManager()  # none of Faust's own pages

    @app.page("/metrics")
    async def scrape(view: Any, request: Any) -> Any:
        return view.bytes(
            generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )

    @app.page("/healthz")
    async def alive(view: Any, request: Any) -> Any:
        return view.text("ok\n")

    @app.page("/readyz")
    async def ready(view: Any, request: Any) -> Any:
        return view.text("ready\n") if daemon.ready else view.text("not ready\n", status=503)


def _free_port(http: Http) -> int:
    """Without a set port, a second worker on a machine takes the next one."""
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    for port in [http.port] if http.port else DEFAULT_PORTS:
        try:
            socket.create_server((http.host, port), family=family).close()
        except OSError as error:
            problem = f"cannot listen on {http.host}:{port}: {error.strerror}"
        else:
            return port
    raise UserError(f"{problem}; see the settings http.host and http.port")
