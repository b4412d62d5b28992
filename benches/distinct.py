"""One-column files in which no two values are equal, so that no cache can help."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from faker.providers.person.en_US import Provider

from make_data import with_check_digit


@cache
def names() -> tuple[list[str], list[str]]:
    return list(Provider.first_names), list(Provider.last_names)


def name(i: int) -> str:
    first, last = names()
    i, a = divmod(i, len(first))
    i, b = divmod(i, len(last))
    return f"{first[a]} {chr(ord('A') + i % 26)}. {last[b]}"


KINDS: dict[str, Callable[[int], str]] = {
    "email": lambda i: f"user.{i}@mail{i % 97}.com",
    "phone": lambda i: f"{(202, 212, 303, 415, 617)[i % 5]}-{220 + i // 5 % 770}-{i // 3850:04}",
    "card": lambda i: with_check_digit(f"4{i * 7_654_321 % 10**14:014}"),
    "ssn": lambda i: f"{1 + i % 665:03}-{1 + i // 665 % 99:02}-{1 + i // 65_835:04}",
    "customer_id": lambda i: f"C{i:08}",
    "name": name,
    "time": lambda i: (datetime(1950, 1, 1) + timedelta(seconds=i * 1999)).isoformat(),
    "amount": lambda i: f"{i // 100}.{i % 100:02}",
}


def write_column(path: Path, kind: str, count: int) -> Path:
    with path.open("w") as out:
        out.write(f"{kind}\n")
        out.writelines(f"{value}\n" for value in map(KINDS[kind], range(count)))
    return path
