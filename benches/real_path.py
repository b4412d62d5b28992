"""SQS to S3 to S3 on the columns job, beside consumer.py, whose start-up is not counted.

The servers share the machine's cores, so CPU compares the consumers better than wall time does.
"""

import os
import random
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from checks import check_columns
from emulators import minio, ministack
from latency import DELAY_SECS, delayed
from measure import Bench, Row, empty, peer, require, timed
from services import Servers, Service

IDLE_SECS, LATENCY_SAMPLES = 10, 21
SMALL_ROWS = 25  # About 4 KB.
Peer = tuple[int, int]  # Processes, and pollers in each.


def expect(bench: Bench, bodies: Iterable[bytes]) -> None:
    """Has Polars transform the inputs' rows, file to file, for `check`."""
    source = empty(bench.out) / "in.csv"
    source.write_bytes(joined(bodies))
    timed(peer("polars-hmac", "columns", source, bench.out / "expected.csv"))


def check(bench: Bench, outputs: Iterable[bytes]) -> None:
    (bench.out / "got.csv").write_bytes(joined(outputs))
    check_columns(bench.out / "got.csv", bench.out / "expected.csv")


def joined(files: Iterable[bytes]) -> bytes:
    return b"".join(file.partition(b"\n")[2] if n else file for n, file in enumerate(files))


def idle_secs() -> float:
    """How long the machine's average core has had nothing to do."""
    return float(Path("/proc/uptime").read_text().split()[1]) / (os.cpu_count() or 1)


def drain(
    bench: Bench, servers: Servers, objects: dict[str, bytes], peers: list[Peer]
) -> Iterator[tuple[float, ...]]:
    """For a full queue: wall and CPU seconds, peak MiB, and the share of the machine left idle.

    It gives ours, and then the peer's best.
    """
    expect(bench, objects.values())
    with ThreadPoolExecutor(8) as pool:
        events = list(pool.map(servers.upload, objects, objects.values()))

        def once(who: Peer | None) -> tuple[float, ...]:
            service = Service(bench, servers)
            service.notify(events)
            with service.running(who):
                started, idle_before = time.perf_counter(), idle_secs()
                service.wait(service.drained, 0.02 if len(objects) < 1000 else 0.1)
                wall = time.perf_counter() - started
                idle_cores = (idle_secs() - idle_before) / wall
                result = wall, service.cpu(), service.mib("VmHWM"), idle_cores
            require(service.stored(next(iter(objects))), "messages were deleted with no output")
            check(bench, pool.map(service.take, objects))
            return result

        rounds = [[once(who) for who in (None, *peers)] for _ in range(bench.runs)]
    mine, *theirs = (tuple(map(median, zip(*r, strict=True))) for r in zip(*rounds, strict=True))
    yield mine
    yield tuple(map(min, zip(*theirs, strict=True)))


def idle(bench: Bench, servers: Servers, body: bytes, who: Peer | None) -> tuple[float, ...]:
    """Median milliseconds from the end of an upload to its output, then resident MiB and CPU %."""
    service, delays, keys = Service(bench, servers), [], []
    expect(bench, [body] * LATENCY_SAMPLES)
    with service.running(who):
        for number in range(LATENCY_SAMPLES):
            time.sleep(random.uniform(0.2, 0.4))  # Out of step with any timer in the servers.
            keys.append(f"idle/{number}.csv")
            event, started = servers.upload(keys[-1], body), time.perf_counter()
            service.notify([event])
            service.wait(lambda: service.stored(keys[-1]), 0.002)
            delays.append(time.perf_counter() - started)
        service.wait(service.drained, 0.1)
        before = service.cpu()
        time.sleep(IDLE_SECS)
        result = median(delays) * 1e3, service.mib("VmRSS"), (service.cpu() - before) / IDLE_SECS
    check(bench, map(service.take, keys))
    return *result[:2], result[2] * 100


def run(bench: Bench) -> Iterator[Row]:
    yield "Job", "Measure", "Scrubline", "boto3 and Polars"
    header, *lines = (bench.data / "customers.csv").read_bytes().splitlines(keepends=True)
    stream = cycle(lines)

    def body(rows: float) -> bytes:
        return header + b"".join(islice(stream, round(rows)))

    with minio(bench.work) as s3_url, ministack() as sqs_url:
        servers, count = Servers(s3_url, sqs_url), max(1, min(4, int(400 / bench.mb)))
        large_rows = bench.mb * 1e6 * len(lines) / sum(map(len, lines))

        def in_bulk(job: str, count: int, rows: float, peers: list[Peer]) -> Iterator[Row]:
            if not bench.wants(job):
                return
            objects = {f"{count}/{n}.csv": body(rows) for n in range(count)}
            gb = sum(map(len, objects.values())) / 1e9
            walls, cpus, mibs, idles = zip(*drain(bench, servers, objects, peers), strict=True)
            if rows == SMALL_ROWS:
                yield job, "CPU ms per object", *(cpu * 1e3 / count for cpu in cpus)
                yield job, "Objects a second", *(count / wall for wall in walls)
            else:
                yield job, "CPU s per GB", *(cpu / gb for cpu in cpus)
                yield job, "MB/s", *(gb * 1e3 / wall for wall in walls)
            yield job, "Machine busy, %", *(100 - 100 * idle for idle in idles)
            yield job, "Peak MiB", *mibs

        large, small = f"{count} of {bench.mb:,.0f} MB", f"{bench.objects:,} of 4 KB"
        yield from in_bulk(f"large: {large}", count, large_rows, [(1, 1)])
        yield from in_bulk(f"small: {small}", bench.objects, SMALL_ROWS, [(1, 2), (2, 2)])
        if bench.wants("idle"):
            both = [idle(bench, servers, body(SMALL_ROWS), who) for who in (None, (1, 1))]
            labels = "Median ms from upload to output", "Resident MiB", "CPU, % of a core"
            for label, *values in zip(labels, *both, strict=True):
                yield "idle", label, *values
        with delayed(s3_url) as servers.s3_url, delayed(sqs_url) as servers.sqs_url:
            far = f"{DELAY_SECS * 1e3:.0f} ms away"
            yield from in_bulk(f"{far}: {large}", count, large_rows, [(1, 1)])
            yield from in_bulk(f"{far}: {small}", bench.objects, SMALL_ROWS, [(2, 8)])
