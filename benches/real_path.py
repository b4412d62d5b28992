"""SQS to S3 to S3 on the columns job, beside consumer.py, whose start-up is not counted.

The servers share the machine's cores, so CPU compares the consumers better than wall time does.
"""

import random
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from statistics import median

from checks import check_columns
from emulators import minio, ministack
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


def drain(
    bench: Bench, servers: Servers, objects: dict[str, bytes], peers: list[Peer]
) -> Iterator[tuple[float, ...]]:
    """Wall seconds, CPU seconds and peak MiB for a full queue: ours, then the peer's best."""
    expect(bench, objects.values())
    with ThreadPoolExecutor(8) as pool:
        events = list(pool.map(servers.upload, objects, objects.values()))

        def once(who: Peer | None) -> tuple[float, ...]:
            service = Service(bench, servers)
            service.notify(events)
            with service.running(who):
                started = time.perf_counter()
                service.wait(service.drained, 0.02 if len(objects) < 1000 else 0.1)
                result = time.perf_counter() - started, service.cpu(), service.mib("VmHWM")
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
        if bench.wants(job := f"large: {count} of {bench.mb:,.0f} MB"):
            rows = bench.mb * 1e6 * len(lines) / sum(map(len, lines))
            objects = {f"large/{n}.csv": body(rows) for n in range(count)}
            gb = sum(map(len, objects.values())) / 1e9
            both = list(drain(bench, servers, objects, [(1, 1)]))
            yield job, "CPU s per GB", *(cpu / gb for _, cpu, _ in both)
            yield job, "MB/s", *(gb * 1e3 / wall for wall, _, _ in both)
            yield job, "Cores busy", *(cpu / wall for wall, cpu, _ in both)
            yield job, "Peak MiB", *(mib for _, _, mib in both)
        if bench.wants(job := f"small: {bench.objects:,} of 4 KB"):
            objects = {f"small/{n}.csv": body(SMALL_ROWS) for n in range(bench.objects)}
            both = list(drain(bench, servers, objects, [(1, 2), (2, 2)]))
            yield job, "CPU ms per object", *(cpu * 1e3 / len(objects) for _, cpu, _ in both)
            yield job, "Objects a second", *(len(objects) / wall for wall, _, _ in both)
            yield job, "Peak MiB", *(mib for _, _, mib in both)
        if bench.wants("idle"):
            both = [idle(bench, servers, body(SMALL_ROWS), who) for who in (None, (1, 1))]
            labels = "Median ms from upload to output", "Resident MiB", "CPU, % of a core"
            for label, *values in zip(labels, *both, strict=True):
                yield "idle", label, *values
