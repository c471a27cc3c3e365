"""Delimited text with every way to quote, and columns with sound offsets."""

import itertools
import random

TEXTS = [
    "a,b,c\n1,2,3\n\n4,,\n",
    ' a , "b" ,"c ""d"""\r\n"two\r\nlines","x,y"\r"last"',
    '"Heroes" (live),1\n"a,b"c,2\n"never closed,3\nnext,4\n',
]


def texts():
    for text, (choice, delimiter), cut in itertools.product(TEXTS, enumerate(",\t; "), [90, 200]):
        yield text.replace(",", delimiter).encode() + bytes([cut, choice])


def columns():
    choose = random.Random(0)
    for rows in [1, 5, 15]:
        cells = [byte for _ in range(rows) for byte in (choose.randrange(4) > 0, choose.randrange(100))]
        column = [rows, 0, *cells, 100, rows // 2]
        yield choose.randbytes(24) + bytes([rows, 150, 24, *column * 3][::-1])
