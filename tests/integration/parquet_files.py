"""Writes Parquet in many ways, and checks what Scrubline made of it."""

import datetime
import decimal
import hmac
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

KEY = b"0123456789abcdef0123456789abcdef"
ROWS = range(600)
TABLE = pa.table(
    {
        "id": pa.array(ROWS, pa.uint16()),
        "email": [None if n % 5 == 0 else f"user{n % 250}@corp.test" for n in ROWS],
        "card": [4111111111110000 + n for n in ROWS],
        "plan": pa.array([f"secret{n % 2}" for n in ROWS]).dictionary_encode(),
        "notes": [[{"text": "write to ann@corp.test"}] * (n % 3) for n in ROWS],
        "extra": pa.array([[("to", "bob@corp.test")]] * 600, pa.map_(pa.string(), pa.binary())),
        "price": [decimal.Decimal("1.10")] * 600,
        "seen": pa.array([datetime.datetime(2024, 3, 9, tzinfo=datetime.UTC)] * 600),
        "blob": [b"\xff\x00"] * 600,
    }
).replace_schema_metadata({"owner": "carl@corp.test"})
WAYS = [{"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "brotli", "lz4"]] + [
    {"compression": "none", "data_page_version": "2.0", "write_page_index": True},
    {"compression": "none", "dictionary_pagesize_limit": 500, "write_batch_size": 20},
    {"use_dictionary": False, "column_encoding": {"email": "DELTA_BYTE_ARRAY"}},
    {"use_deprecated_int96_timestamps": True, "store_schema": False},
]


def digest(value):
    return None if value is None else hmac.new(KEY, str(value).encode(), "sha256").hexdigest()


def check(source, output):
    assert b"corp.test" not in output.read_bytes() and b"secret" not in output.read_bytes()
    before, after = pq.read_table(source), pq.read_table(output)
    for name in ["id", "price", "seen", "blob"]:
        assert after[name].equals(before[name]), name
    for name in ["email", "card"]:
        assert after[name].to_pylist() == [digest(value) for value in before[name].to_pylist()]
    assert after["plan"].to_pylist() == ["X"] * 600
    assert after["notes"].to_pylist()[2] == [{"text": "write to <EMAIL_ADDRESS>"}] * 2
    assert after["extra"].to_pylist()[0] == [("to", b"<EMAIL_ADDRESS>")]
    old, new = (pq.ParquetFile(path).metadata.row_group(0) for path in (source, output))
    assert old.column(1).compression == new.column(1).compression


folder = Path(sys.argv[2])
(folder / "in").mkdir(exist_ok=True)
for number, way in enumerate(WAYS):
    name = f"{number}.parquet"
    if sys.argv[1] == "write":
        pq.write_table(TABLE, folder / "in" / name, row_group_size=400, **way)
    else:
        check(folder / "in" / name, folder / "out" / name)
print(len(WAYS), "files")
