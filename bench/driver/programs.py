"""The real programs, and what counts as each one's result."""

import hashlib
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from side import Failure, Outcome, Side, cpu_of_children

HERE = Path(__file__).resolve().parents[1] / "real"


@dataclass
class Program:
    run: Callable[[Side], Outcome]
    packages: list[str]


def with_digest(outcome: Outcome, file: Path) -> Outcome:
    return replace(outcome, result=hashlib.sha256(file.read_bytes()).hexdigest())


def sysbench(side: Side, threads: int = 4, locks: int = 2_000_000) -> Outcome:
    options = f"--threads={threads} --mutex-num=1 --mutex-locks={side.size(locks)} --mutex-loops=0"
    return side.run(["sysbench", "mutex", *options.split(), "run"]).keep(rf"total number of events: +({threads})$")


def uncontended(side: Side) -> Outcome:
    return sysbench(side, 1, 50_000_000)


def sqlite(side: Side, **settings: str) -> Outcome:
    program = side.make("inserts", ["cc", "-O2", HERE / "sqlite_inserts.c", "-lsqlite3", "-o", "inserts"])
    return side.run([program, side.size(100_000)], **settings)


def jemalloc(side: Side) -> Outcome:
    """With one arena, so that its locks are contended."""
    return sqlite(side, LD_PRELOAD="libjemalloc.so.2", MALLOC_CONF="narenas:1,background_thread:true")


def leveldb(side: Side) -> Outcome:
    program = side.make("readers", ["c++", "-O2", HERE / "leveldb_readers.cpp", "-lleveldb", "-o", "readers"])
    return side.run([program, "db", side.size(400_000)])


def cache_bench(side: Side) -> Outcome:
    """Timed by itself, which leaves out filling the cache. It checks no values, so it only has to finish."""
    options = f"-threads=4 -num_shard_bits=0 -cache_size=67108864 -value_bytes=64 -ops_per_thread={side.size(500_000)}"
    outcome = side.run(["cache_bench", *options.split()])
    return replace(outcome.keep(r"^Count: (\d+)"), seconds=float(outcome.find(r"Complete in ([\d.]+) s")[0]))


def db_bench(side: Side) -> Outcome:
    options = f"--benchmarks=fillrandom,readrandom --threads=4 --num={side.size(50_000)} --seed=1 --db=db"
    return side.run(["db_bench", *options.split(), "--write_buffer_size=4194304"]).keep(r"\d+ of \d+ found")


def kccachetest(side: Side) -> Outcome:
    outcome = side.run(["kccachetest", "order", "-th", 4, "-etc", side.size(100_000)])
    outcome.find("^ok$")
    return outcome.keep(r"^count: \d+")


def await_listener(address: tuple[str, int] | str) -> None:
    for _ in range(3000):
        with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.01)
    raise Failure("the server does not listen")


def memcached(side: Side) -> Outcome:
    """Only the server is preloaded. The client checks every value that it reads."""
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        port = reservation.getsockname()[1]
    user = ["--user=root"] if os.geteuid() == 0 else []
    with side.start(["memcached", "--listen=127.0.0.1", f"--port={port}", "--threads=4", *user]) as server:
        await_listener(("127.0.0.1", port))
        load = f"--threads=2 --concurrency=16 --execute_number={side.size(100_000)} --fixed_size=64 --verify=1 --binary"
        outcome = side.plain().run(["memcaslap", f"--servers=127.0.0.1:{port}", *load.split()])
        cpu = cpu_of_children()
        server.terminate()
        side.finish(server)
    outcome.find(r"^cmd_get: [1-9]")
    outcome.find(r"^get_misses: 0\nverify_misses: 0\nverify_failed: 0$")
    operations, rate = (int(outcome.find(rf"{name}: (\d+)")[0]) for name in ("Ops", "TPS"))
    return Outcome("verified", operations / rate, cpu_of_children() - cpu)


def mariadb(side: Side) -> Outcome:
    """Only the server is preloaded. Each transaction deletes a row and puts it back, so the count must not change."""
    path = str(side.directory / "socket")
    data = tempfile.mkdtemp(dir=side.directory)
    options = "--skip-networking --skip-grant-tables --innodb-flush-log-at-trx-commit=0".split()
    options += [f"--datadir={data}", f"--tmpdir={data}", f"--socket={path}", "--log-error=log"]
    options += ["--user=root"] if os.geteuid() == 0 else []
    client = ["mariadb", "--no-defaults", f"--socket={path}", "--skip-column-names", "--execute"]
    load = ["sysbench", "oltp_read_write", f"--mysql-socket={path}", "--table-size=10000", "--rand-type=uniform"]
    with side.start(["/usr/sbin/mariadbd", "--no-defaults", *options]) as server:
        await_listener(path)
        side.plain().run([*client, "CREATE DATABASE sbtest"])
        side.plain().run([*load, "prepare"])
        side.require_preload(server)
        outcome = side.plain().run([*load, "--threads=8", "--time=0", f"--events={side.size(5_000)}", "run"])
        table = side.plain().run([*client, "CHECK TABLE sbtest.sbtest1; SELECT COUNT(*) FROM sbtest.sbtest1"])
        cpu = cpu_of_children()
        server.terminate()
        side.finish(server)
    shutil.rmtree(data)
    table.find(r"status\tOK\n10000$")
    return replace(outcome.keep(r"transactions: +(\d+)"), cpu_seconds=cpu_of_children() - cpu)


def godot(side: Side) -> Outcome:
    side.make("scene", ["cp", "-r", HERE / "godot", "scene"])
    command = ["godot3-server", "--path", "scene", "--fixed-fps", "60", f"--frames={side.size(1_000)}"]
    home = {name: str(side.directory) for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")}
    return side.run(command, **home).keep(r"^sum [1-9]\d*$")


def zstd(side: Side) -> Outcome:
    side.make("numbers", ["sh", "-c", f"seq {side.size(20_000_000)} >numbers"])
    return with_digest(side.run(["zstd", "-T4", "-q", "-f", "numbers"]), side.directory / "numbers.zst")


def x265(side: Side) -> Outcome:
    """Text serves as raw video."""
    side.make("video", ["sh", "-c", "seq 3000000 >video"])
    options = f"--input video --input-res 320x240 --fps 30 --frames {side.size(100)} --preset veryfast --pools 4"
    return with_digest(side.run(["x265", *options.split(), "--output", "encoded"]), side.directory / "encoded")


def python(side: Side) -> Outcome:
    return side.run([sys.executable, HERE / "pipeline.py", side.size(100_000)])


def java(side: Side) -> Outcome:
    side.make("Churn.class", ["javac", "-d", ".", HERE / "Churn.java"])
    return side.run(["java", "-Xmx96m", "-XX:+UseG1GC", "-cp", ".", "Churn", side.size(50_000)])


def node(side: Side) -> Outcome:
    return side.run(["node", HERE / "workers.js", side.size(10_000)])


def chromium(side: Side) -> Outcome:
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync --dump-dom"
    ).split()
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tempfile.mkdtemp(dir=side.directory)}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # It does not start as root otherwise.
    return side.run(["chromium", *flags, (HERE / "page.html").as_uri()]).keep(r"<title>(sum \d+)<")


def build(side: Side) -> Outcome:
    shutil.rmtree(side.directory / "build", ignore_errors=True)
    script = 'meson setup build "$0" -Dtools=disabled && ninja -C build -j4 lib/preload/liblock2_preload.so'
    outcome = side.run(["sh", "-c", script, HERE.parents[1]], CCACHE_DISABLE="1")
    return with_digest(outcome, side.directory / "build/lib/preload/liblock2_preload.so")


PROGRAMS = {
    program.run.__name__: program
    for program in [
        Program(sysbench, ["sysbench"]),
        Program(uncontended, ["sysbench"]),
        Program(sqlite, ["libsqlite3-dev"]),
        Program(leveldb, ["libleveldb-dev"]),
        Program(cache_bench, ["rocksdb-tools"]),
        Program(kccachetest, ["kyotocabinet-utils"]),
        Program(db_bench, ["rocksdb-tools"]),
        Program(memcached, ["memcached", "libmemcached-tools"]),
        Program(mariadb, ["mariadb-server-core", "mariadb-client-core", "sysbench"]),
        Program(godot, ["godot3-server"]),
        Program(jemalloc, ["libsqlite3-dev", "libjemalloc2"]),
        Program(zstd, ["zstd"]),
        Program(x265, ["x265"]),
        Program(python, []),
        Program(java, ["openjdk-17-jdk-headless"]),
        Program(node, ["nodejs"]),
        Program(chromium, ["chromium"]),
        Program(build, []),
    ]
}
