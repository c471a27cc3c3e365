"""Numbers of bytes as people write them, for the engines' arguments and for the flags of benchmarks."""

import re

_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_UNITS |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_SIZE = re.compile(rf"(?P<number>\d+\.?\d*)\s*(?P<unit>{'|'.join(_UNITS)})", re.ASCII)


def parse_size(text: str) -> int | None:
    """Returns the bytes in a number with its unit, such as "8GB" or "1.5 MiB", and None for other text."""
    size = _SIZE.fullmatch(text.strip().lower())
    if not size:
        return None
    whole, _, decimals = size["number"].partition(".")
    count: int = int(whole + decimals) * _UNITS[size["unit"]] // 10 ** len(decimals)  # Exact, at any size.
    return count
