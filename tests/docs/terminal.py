"""A reader's terminal. `detector` runs in this process where it can, to spare its start-up."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.daemon_rig import DETECTOR, Worker, free_port, wait_for
from detector.cli import main
from tests.console.rig import answers


class Terminal:
    """Whatever a page's settings say, the environment keeps its commands on the test's broker and ports."""

    def __init__(self, folder, deployment, monkeypatch, capsys):
        self.deployment, self._patch, self._capsys, self._servers = deployment, monkeypatch, capsys, []
        settings, self._console_port = deployment.settings, free_port()
        for name in [name for name in os.environ if name.startswith("DETECTOR_")]:
            monkeypatch.delenv(name)
        for name, value in {
            "DETECTOR_NAME": settings.name,
            "DETECTOR_KAFKA_BROKERS": settings.kafka.brokers,
            "DETECTOR_LOG_PARTITIONS": 1,
            "DETECTOR_TOPICS_PARTITIONS": 1,
            "DETECTOR_CONSOLE_PORT": self._console_port,
            "XDG_CACHE_HOME": deployment.folder / "cache",
        }.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.chdir(folder)

    def type(self, command):
        """Run a command, which must succeed, and return what it printed."""
        command = command.removesuffix("&").strip()
        program, *words = shlex.split(command)
        if program == "export":
            name = words[0].partition("=")[0]
            self._patch.setenv(name, self._bash(f'{command}; printf %s "${name}"'))
        elif program == "cd":
            self._patch.chdir(*words)
        elif program != "detector" or re.search(r"[|<>$]", command):
            return self._bash(command)
        elif words[0] == "run":
            worker = Worker([*DETECTOR, *words], dict(os.environ), Path.cwd())
            self.deployment.workers.append(worker)
            worker.wait_ready()
        elif words[0] == "console":
            self._serve(words, lambda _: answers(f"http://127.0.0.1:{self._console_port}/healthz"))
        elif words[0] == "tail" and "--no-follow" not in words:
            return self._serve(words, lambda printed: '"kind"' in printed)
        else:
            return self._detector(words)
        return ""

    def close(self):
        for server in self._servers:
            server.kill()
            server.wait()

    def _bash(self, command):
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _detector(self, words):
        self._patch.setattr(sys, "argv", ["detector", *words])
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        printed = "".join(self._capsys.readouterr())
        assert not ended.value.code, printed
        if words[0] == "send" and self.deployment.workers:
            self.deployment.drain()  # a reader is slower than the daemon
        return printed

    def _serve(self, words, is_up):
        """Start a command that never ends, and wait until it shows that it works."""
        log = self.deployment.folder / f"{words[0]}.log"
        with log.open("w") as output:
            self._servers.append(
                server := subprocess.Popen([*DETECTOR, *words], stdout=output, stderr=output)
            )
        wait_for(lambda: server.poll() is not None or is_up(log.read_text()), f"detector {words[0]}")
        assert server.poll() is None, log.read_text()
        return log.read_text()
