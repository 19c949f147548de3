"""Real servers, generators and a Prometheus on loopback, which all end with the lab."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from prometheus import Prometheus

GRAFANA = Path(__file__).parent.parent

# Far longer than anything takes, so that only a real failure reaches it.
PATIENCE_SECONDS = 60
# Generators end by themselves after this, should the tests be killed.
LONGEST_PLAY = "15m"


def eventually(check: Callable[[], object]) -> None:
    """Repeats `check` until its assertions hold."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            check()
            return
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextmanager
def repeating(hertz: float, action: Callable[[], object]) -> Iterator[None]:
    """Runs `action` on a thread, at that mean rate."""
    is_over = threading.Event()

    def run() -> None:
        due = time.monotonic()
        while not is_over.wait(due - time.monotonic()):
            action()
            due += 1 / hertz

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    log: Path

    def logged(self, pattern: str) -> str:
        """Waits for the pattern in the log, and returns its first group."""

        def find() -> str:
            log = self.log.read_text()
            if self.child.poll() is not None:
                raise RuntimeError(f"{self.child.args!r} has ended: {log}")
            match = re.search(pattern, log)
            assert match, log
            return match[1]

        eventually(find)
        return find()

    def stop(self) -> None:
        self.child.send_signal(signal.SIGCONT)
        self.child.terminate()
        try:
            self.child.wait(PATIENCE_SECONDS)
        finally:
            self.child.kill()

    def stutter(self, while_frozen: Callable[[], object] = lambda: None) -> None:
        """Freezes it for most of half a second, which still lets it answer a scrape in time."""
        self.child.send_signal(signal.SIGSTOP)
        while_frozen()
        time.sleep(0.3)
        self.child.send_signal(signal.SIGCONT)
        time.sleep(0.2)


@dataclass
class Target:
    process: Process
    instance: str


@dataclass
class Server(Target):
    port: int

    @property
    def address(self) -> tuple[str, int]:
        return ("127.0.0.1", self.port)


@dataclass
class Valkey:
    process: Process
    # What makes a server one of its fleet.
    flags: str


class Lab(ExitStack):
    def __init__(self, programs: dict[str, str], folder: Path) -> None:
        super().__init__()
        self._programs, self._folder = programs, folder
        self.targets: dict[str, list[str]] = {}

    def server(self, job: str, flags: str, program: str = "nodestrike") -> Server:
        listen = "serve --listen 127.0.0.1:0 --metrics-listen 0 --log-format json --cores none"
        process = self._start(self._programs[program], *f"{listen} {flags}".split())
        port = int(process.logged(r'"listen":"127.0.0.1:(\d+)"'))
        return Server(process, self.add_target(job, process.logged(r'"metrics":"(.+?)"')), port)

    def take_over(self, server: Server, flags: str, program: str) -> None:
        listen = f"serve --listen 127.0.0.1:{server.port} --metrics-listen {server.instance} --cores none"
        self._start(self._programs[program], *f"{listen} --take-over {flags}".split()).logged("(listening)")

    def valkey(self) -> Valkey:
        # Valkey cannot choose a port.
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        process = self._start("valkey-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
        process.logged("(Ready to accept connections)")
        key = self._folder / f"{port}.key"
        subprocess.run([self._programs["nodestrike"], "keygen", key], check=True, capture_output=True)
        return Valkey(
            process, f"--directory redis://127.0.0.1:{port} --advertise 127.0.0.1 --key-file {key.name}"
        )

    def certificate(self, days: int) -> str:
        """The flags of a web port whose certificate has that long left."""
        request = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -days {days}"
        files = f"-out {days}.crt -keyout {days}.pem"
        subprocess.run(f"{request} {files}".split(), cwd=self._folder, check=True, capture_output=True)
        return f"--web-listen 127.0.0.1:0 --tls-cert {days}.crt --tls-key {days}.pem"

    def chatter(self, server: Server, name: str) -> Process:
        """A client of the chat example, who stays in its one room."""
        return self._start(self._programs["chat"], "join", f"127.0.0.1:{server.port}", name)

    def load(self, job: str, server: Server, flags: str) -> Target:
        return self._generator(job, "nodestrike", f"load 127.0.0.1:{server.port} {flags}")

    def bench(self, job: str, flags: str) -> Target:
        return self._generator(job, "nodestrike-bench", f"run quick --out results {flags}")

    def players(self, program: str, *servers: Server) -> None:
        self._start(self._programs[program], *(f"127.0.0.1:{server.port}" for server in servers))

    def add_target(self, job: str, instance: str) -> str:
        self.targets.setdefault(job, []).append(instance)
        return instance

    def prometheus(self, rules: Path, own_job: str) -> Prometheus:
        """Scrapes every target each second. It scrapes itself too, as another program in a shared job."""
        config = self._folder / "prometheus.yml"
        config.write_text("{}")
        process = self._start("prometheus", f"--config.file={config}", *self._prometheus_flags())
        prometheus = Prometheus(self.add_target(own_job, process.logged(r'"Listening on".*address=(\S+)')))
        process.logged("(Server is ready)")
        jobs = [{"job_name": job, "static_configs": [{"targets": at}]} for job, at in self.targets.items()]
        timing = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config.write_text(json.dumps({"global": timing, "rule_files": [str(rules)], "scrape_configs": jobs}))
        process.child.send_signal(signal.SIGHUP)
        return prometheus

    def repeat(self, hertz: float, action: Callable[[], object]) -> None:
        self.enter_context(repeating(hertz, action))

    def _prometheus_flags(self) -> list[str]:
        return ["--web.listen-address=127.0.0.1:0", f"--storage.tsdb.path={self._folder / 'data'}"]

    def _generator(self, job: str, program: str, arguments: str) -> Target:
        flags = f"{arguments} --duration {LONGEST_PLAY} --metrics-listen 0".split()
        process = self._start(self._programs[program], *flags)
        return Target(process, self.add_target(job, process.logged("Metrics are at http://(.+)/metrics")))

    def _start(self, *command: str) -> Process:
        log = self._folder / f"{len(list(self._folder.glob('*.log')))}.log"
        with log.open("wb") as output:
            # Without the user's NODESTRIKE_* variables.
            environment = {"PATH": os.environ["PATH"]}
            # Its input stays open, since a chat client leaves when that ends.
            child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                env=environment,
            )
        process = Process(self.enter_context(child), log)
        self.callback(process.stop)
        return process
