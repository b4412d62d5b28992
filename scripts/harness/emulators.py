"""Emulators of S3 and SQS. Each is a context manager that yields its URL on a free local port."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import conda
from aws import SECRET_KEY, Account, isolated_environment
from tools import ROOT, fail, install, say, succeeds

HOST = "127.0.0.1"
START_TIMEOUT_SECS = 180


def ministack() -> AbstractContextManager[str]:
    command = [str(install("ministack") / "ministack")]
    port = free_port()
    settings = {
        "BIND_HOST": HOST,
        "MINISTACK_HOST": HOST,
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # Given a Docker socket, MiniStack removes containers as it starts.
        "DOCKER_HOST": "unix:///nonexistent",
        "LOG_LEVEL": "WARNING",
    }
    return serve("MiniStack", command, settings, ["S3_DATA_DIR"], port, "/_ministack/health")


@contextmanager
def minio(data_parent: Path | None = None) -> Iterator[str]:
    """S3 alone, with real signatures and no SQS events. `Account(url)` has its credentials."""
    program = str(conda.install("minio") / "minio")
    port = free_port()
    settings = {
        "MINIO_ROOT_USER": Account.id,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    with tempfile.TemporaryDirectory(prefix="scrubline-", dir=data_parent) as data:
        options = ["--quiet", "--address", f"{HOST}:{port}", "--certs-dir", "certs"]
        command = [program, "server", *options, data]
        with serve("MinIO", command, settings, ["HOME"], port, "/minio/health/cluster") as url:
            yield url


def localstack() -> AbstractContextManager[str]:
    if succeeds("docker", "info") and succeeds("docker", "compose", "version"):
        return localstack_in_docker()
    return localstack_from_pypi()


@contextmanager
def localstack_in_docker() -> Iterator[str]:
    port = free_port()
    file = ROOT / "deploy" / "compose.localstack.yaml"
    compose = ["docker", "compose", "--file", str(file), "--project-name", f"scrubline-{port}"]
    env = os.environ | {"LOCALSTACK_PORT": str(port)}
    say("Starting LocalStack with Docker Compose")
    try:
        # --wait returns once the image's own health check passes.
        subprocess.run([*compose, "up", "--wait"], env=env, check=True)
        yield f"http://{HOST}:{port}"
    finally:
        subprocess.run([*compose, "down", "--volumes"], env=env, check=False)


def localstack_from_pypi() -> AbstractContextManager[str]:
    command = [str(install("localstack") / "python"), "-m", "localstack.runtime.main"]
    port = free_port()
    settings = {
        "SERVICES": "s3,sqs,sns,sts,iam,kms",
        "EAGER_SERVICE_LOADING": "1",
        "GATEWAY_LISTEN": f"{HOST}:{port}",
        # The default server ignores the host above and listens on every interface.
        "GATEWAY_SERVER": "hypercorn",
        "LOCALSTACK_HOST": f"{HOST}:{port}",
        "SQS_ENDPOINT_STRATEGY": "off",
        "SQS_DISABLE_CLOUDWATCH_METRICS": "1",
        # No telemetry, no downloads, no DNS server and no search for a Docker network.
        "DISABLE_EVENTS": "1",
        "SKIP_SSL_CERT_DOWNLOAD": "1",
        "DNS_ADDRESS": "0",
        "OVERRIDE_IN_DOCKER": "0",
        "DOCKER_BRIDGE_IP": HOST,
        "DOCKER_CMD": "false",
    }
    folders = ["FILESYSTEM_ROOT", "CONFIG_DIR"]
    return serve("LocalStack", command, settings, folders, port, "/_localstack/health")


@contextmanager
def serve(
    name: str,
    command: list[str],
    settings: dict[str, str],
    folder_settings: list[str],
    port: int,
    health_path: str,
) -> Iterator[str]:
    """Runs a server for the length of the block, with `folder_settings` naming a scratch folder."""
    url = f"http://{HOST}:{port}"
    say(f"Starting {name} at {url}")
    with tempfile.TemporaryDirectory(prefix="scrubline-") as scratch:
        folders = dict.fromkeys(["TMPDIR", *folder_settings], scratch)
        log = Path(scratch, "server.log")
        with log.open("wb") as output:
            server = subprocess.Popen(
                command,
                cwd=scratch,
                env=isolated_environment() | settings | folders,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + START_TIMEOUT_SECS
            while not answers(port, health_path):
                if server.poll() is not None or time.monotonic() > deadline:
                    fail(f"{name} did not start:\n{log.read_text(errors='replace')[-4000:]}")
                time.sleep(0.2)
            yield url
        finally:
            # Its state is about to be deleted, so a graceful stop would only take longer.
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return int(listener.getsockname()[1])


def answers(port: int, path: str) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
