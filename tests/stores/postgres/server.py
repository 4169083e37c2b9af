"""A throwaway Postgres on loopback. As a script, it runs a command with the server's URL in the environment."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

VARIABLE = "TEXTMEMORY_TEST_POSTGRES"
PASSWORD = "tr0ub4dor-of-the-tests"


@cache
def programs():
    """The folder of a Postgres that has pgvector, or None."""
    prefix = Path(os.environ.get("POSTGRES_PREFIX") or Path(__file__).parents[3] / ".tools/postgres")
    for config in filter(None, [shutil.which("pg_config", path=prefix / "bin"), shutil.which("pg_config")]):
        listed = subprocess.run([config, "--bindir", "--sharedir"], capture_output=True, text=True).stdout.splitlines()
        if (
            len(listed) == 2
            and Path(listed[0], "initdb").exists()
            and Path(listed[1], "extension/vector.control").exists()
        ):
            return Path(listed[0])
    return None


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self.folder = folder

    def create(self):
        (self.folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "-Utester", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-locale", "--no-sync"
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' {os.environ.get('POSTGRES_OPTIONS', '')}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        user = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "nobody")
            user = {"user": "nobody", "extra_groups": []}
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **user)
        log = self.folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text()[-2000:] if log.exists() else "")


@contextmanager
def running():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Server(Path(folder))
        server.create()
        server.start()
        try:
            yield server
        finally:
            if (server.folder / "data/postmaster.pid").exists():
                server.crash()


def pgbouncer():
    return shutil.which("pgbouncer", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


@contextmanager
def pooled(url):
    """The URL of a PgBouncer in transaction mode in front of a server. It hands its connections out in turn."""
    parts = urlsplit(url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="pgbouncer-") as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "users").write_text(f'"{parts.username}" "{parts.password}"')
        (folder / "ini").write_text(
            f"[databases]\n* = host={parts.hostname} port={parts.port or 5432}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder / 'users'}\n"
            "pool_mode = transaction\ndefault_pool_size = 8\nserver_round_robin = 1\n"
        )
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([pgbouncer(), "--quiet", *user, folder / "ini"]) as process:
            try:
                while process.poll() is None:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.02)
                yield parts._replace(netloc=f"{parts.username}:{parts.password}@127.0.0.1:{port}").geturl()
            finally:
                process.kill()


if __name__ == "__main__":
    if not programs():
        sys.exit("No Postgres with pgvector was found.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    with running() as started:
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, VARIABLE: started.url}).returncode)
