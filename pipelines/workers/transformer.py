"""A transformer: drops the records of the team plan, and keeps only the domain of each `email`."""

import json
import sys
from typing import Any


def transform(record: dict[str, Any]) -> dict[str, Any] | None:
    if record.get("plan") == "team":
        return None
    if email := record.get("email"):
        record["email"] = email.rpartition("@")[2]
    return record


# Bytes, because requests are UTF-8 whatever the locale is.
for line in sys.stdin.buffer:
    request = json.loads(line)
    records = [transform(record) for record in request["records"]]
    print(json.dumps({"id": request["id"], "records": records}), flush=True)
