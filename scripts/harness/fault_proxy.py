"""An HTTP proxy on loopback that breaks some of the exchanges with one local server."""

import random
import select
import socket
import struct
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from emulators import HOST


class Fault(StrEnum):
    ERROR_IN_200 = "error inside a 200"
    UNAVAILABLE = "503"
    RESET_REQUEST = "reset in a request"
    RESET_REPLY = "reset in place of a reply"
    RESET_BODY = "reset in a body"
    STALL_REPLY = "stall before a reply"
    STALL_BODY = "stall in a body"


CHANCES = {
    Fault.ERROR_IN_200: 0.4,
    Fault.UNAVAILABLE: 0.01,
    Fault.RESET_REQUEST: 0.005,
    Fault.RESET_REPLY: 0.005,
    Fault.RESET_BODY: 0.01,
    Fault.STALL_REPLY: 0.0005,
    Fault.STALL_BODY: 0.001,
}
# Large transfers are few, and have the most to get wrong.
LARGE_BYTES = 1 << 20
LARGE_FACTOR = 20
XML_ERROR = b"<Error><Code>%s</Code><Message>Injected</Message></Error>"
JSON_ERROR = b'{"__type":"ServiceUnavailable","message":"Injected"}'


class Proxy(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, upstream: str, stall_secs: float) -> None:
        super().__init__((HOST, 0), Exchange)
        self.url = f"http://{HOST}:{self.server_port}"
        self.upstream_port = urlsplit(upstream).port
        self.stall_secs = stall_secs
        self.injected = Counter[Fault]()
        self.lock = threading.Lock()
        # The paths of the latest downloads, noted once the server has chosen what to send.
        self.reads = deque[str](maxlen=10_000)

    def draw(self, size: int, *faults: Fault) -> Fault | None:
        """Each fault strikes at its first chance, so that even a short run meets them all."""
        factor = LARGE_FACTOR if size > LARGE_BYTES else 1
        with self.lock:
            for fault in faults:
                if not self.injected[fault] or random.random() < CHANCES[fault] * factor:
                    self.injected[fault] += 1
                    return fault
        return None


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self.upstream = HTTPConnection(HOST, self.server.upstream_port, timeout=60)
        # Clients are killed, so a connection may end at any point.
        with closing(self.upstream), suppress(OSError, HTTPException):
            super().handle()

    def relay(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        completes_upload = self.command == "POST" and "uploadId=" in self.path
        faults = [Fault.ERROR_IN_200] if completes_upload else []
        fault = self.server.draw(size, *faults, Fault.UNAVAILABLE, Fault.RESET_REQUEST)
        request = self.rfile.read(size // 2 if fault == Fault.RESET_REQUEST else size)
        if fault == Fault.RESET_REQUEST or len(request) < size:
            self.reset()
        if fault == Fault.ERROR_IN_200:
            return self.refuse(200, XML_ERROR % b"InternalError")
        if fault == Fault.UNAVAILABLE:
            is_sqs = "X-Amz-Target" in self.headers
            return self.refuse(503, JSON_ERROR if is_sqs else XML_ERROR % b"SlowDown")

        # The Host header is signed, so it goes through as it is.
        self.upstream.request(self.command, self.path, request, dict(self.headers))
        reply = self.upstream.getresponse()
        body = reply.read()
        if self.command == "GET":
            self.server.reads.append(self.path)
        faults = [Fault.RESET_BODY, Fault.STALL_BODY] if body else []
        fault = self.server.draw(len(body), *faults, Fault.RESET_REPLY, Fault.STALL_REPLY)
        if fault == Fault.RESET_REPLY:
            self.reset()
        if fault == Fault.STALL_REPLY:
            self.stall()
        headers = {name.lower(): value for name, value in reply.getheaders()}
        if headers.pop("transfer-encoding", None):
            headers["content-length"] = str(len(body))
        self.send_head(reply.status, headers)
        cut = random.randrange(len(body)) if body and fault else 0
        self.wfile.write(body[:cut])
        if fault == Fault.RESET_BODY:
            self.reset()
        if fault == Fault.STALL_BODY:
            self.stall()
        self.wfile.write(body[cut:])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def refuse(self, status: int, body: bytes) -> None:
        self.send_head(status, {"content-length": str(len(body))})
        if self.command != "HEAD":
            self.wfile.write(body)

    def stall(self) -> None:
        """Says nothing until the time is up, or the client hangs up."""
        hang_up = select.poll()
        hang_up.register(self.connection, select.POLLIN)
        hang_up.poll(self.server.stall_secs * 1000)

    def reset(self) -> None:
        # With no time to linger, closing sends RST in place of FIN.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        raise ConnectionResetError


@contextmanager
def fault_proxy(upstream: str, stall_secs: float) -> Iterator[Proxy]:
    with Proxy(upstream, stall_secs) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
