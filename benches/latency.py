"""A relay on loopback that holds back all that clients send, so that every request takes longer."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

HOST = "127.0.0.1"
DELAY_SECS = 0.03


async def carry(source: asyncio.StreamReader, target: asyncio.StreamWriter, delay: float) -> None:
    """Each piece waits by itself, as on a long line, so the delay does not limit the rate."""
    loop, pieces = asyncio.get_running_loop(), asyncio.Queue[tuple[float, bytes]]()

    async def deliver() -> None:
        while (due_and_piece := await pieces.get())[1]:
            await asyncio.sleep(due_and_piece[0] - loop.time())
            target.write(due_and_piece[1])
            await target.drain()
        target.close()

    delivery = asyncio.create_task(deliver())
    with suppress(ConnectionError):
        while piece := await source.read(1 << 20):
            pieces.put_nowait((loop.time() + delay, piece))
    pieces.put_nowait((0, b""))
    with suppress(ConnectionError):
        await delivery


async def serve(port: int) -> None:
    async def relay(request: asyncio.StreamReader, reply: asyncio.StreamWriter) -> None:
        answers, server = await asyncio.open_connection(HOST, port, limit=1 << 20)
        await asyncio.gather(carry(request, server, DELAY_SECS), carry(answers, reply, 0))

    listener = await asyncio.start_server(relay, HOST, limit=1 << 20)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


@contextmanager
def delayed(url: str) -> Iterator[str]:
    """The address of a relay to the server at `url`."""
    command = [sys.executable, __file__, str(urlsplit(url).port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            assert relay.stdout
            yield f"http://{HOST}:{int(relay.stdout.readline())}"
        finally:
            relay.kill()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
