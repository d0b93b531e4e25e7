#!/usr/bin/env python3
"""Prints the version that include/lock2/version.h defines. meson cannot read a file before its project() call."""

import re
from pathlib import Path

header = Path(__file__).resolve().parent.parent / "include/lock2/version.h"
VERSION = ".".join(re.findall(r"^#define LOCK2_VERSION_[A-Z]+ (\d+)$", header.read_text(encoding="utf-8"), re.MULTILINE))

if __name__ == "__main__":
    print(VERSION)
