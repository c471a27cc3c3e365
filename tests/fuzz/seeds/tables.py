"""Columns with sound offsets."""

import random


def columns():
    choose = random.Random(0)
    for rows in [1, 5, 15]:
        cells = [byte for _ in range(rows) for byte in (choose.randrange(4) > 0, choose.randrange(100))]
        column = [rows, 0, *cells, 100, rows // 2]
        yield choose.randbytes(24) + bytes([rows, 150, 24, *column * 3][::-1])
