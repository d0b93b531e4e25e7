"""Threads that compute under the interpreter's lock, and hash without it. usage: pipeline.py ITEMS"""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor


def work(item: int) -> int:
    squares = sum(number * number for number in range(item % 100))
    return hashlib.sha256(squares.to_bytes(4096, "little")).digest()[0]


with ThreadPoolExecutor(4) as pool:
    print(sum(pool.map(work, range(int(sys.argv[1]) // 2))))
