"""Shows lock2's locks in gdb. Load it with "source lock2_gdb.py".

"print LOCK" gives the state and the owner; "info lock2 LOCK" also names the waiting threads.
It only reads memory and registers, so it works on core files, and it needs no debug information for the library. The
layouts are those of lib/mutex/key.hpp, lib/rwlock, lib/park and lock2/detail/mark.h on a little-endian 64-bit target.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import gdb
import gdb.printing

HELD, SLEEPING, ASKED, HAND_OFF = (1 << bit for bit in range(4))
TURNSTILE = 8
COND_WAITERS, MOST_COND_WAITERS = 4, 2**30 - 1

# A rwlock: bits of its key, offsets of its other fields, and bits of those.
OPEN, UPGRADABLE, READERS_ASLEEP = 0x100, 0x200, 0x400
COUNTED, GROUPS, WRITES, DRAINER = 16, 20, 24, 32
CLOSED, ONE_READER, WRITER_IS_INSIDE = 1, 0x100, 1 << 22

# Where the commons point to their tables, and the layouts of those.
LINES, READ_HOLDS, AWAITERS = 4096, 4104, 4112
LINE_SIZE, LINE_BITS = 32, 12
POOL_COUNT, POOL_CHUNKS, FIRST_CHUNK = 8, 64, 64
GROUP_LENGTHS = [32] * 30 + [16384]
THREADS_LINE = 1  # Added to the address that a thread on a semaphore sleeps on.
M_SIZE, M_ADDRESS, M_RESUME, M_CONTEXT = 192, 16, 24, 32

# For each architecture: the register that names a system call, its values in a futex wait, and the first argument's.
FUTEX_CALLS = {"i386:x86-64": ("orig_rax", (202, 219), "rdi"), "aarch64": ("x8", (98, 128), "x0")}

TAG_BITS = 7
FRESH_MARK, THIN_MARK, BIASED_MARK, REVOKING_MARK, FAT_MARK = range(5)
BIAS_THREAD, BIAS_HOLDS, HOLD_SIZE, HOLD_BITS = 0, 16, 16, 7
RECORD_STATE, RECORD_LOCK, RECORD_DISPLACED, RECORD_WAITING, RECORD_NAME, RECORD_WAIT_SET = 0, 8, 40, 48, 64, 72
ATTACHED = 2

# The thread pointer is the pthread_t on x86-64, and just past its structure on AArch64.
THREAD_STRUCTURE = 4096


@dataclass
class Report:
    facts: list[str]
    # The addresses that its waiters sleep on, each with what they are doing.
    futexes: dict[int, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(self.facts)


def read(address: int, type_name: str = "unsigned long long") -> int:
    return int(gdb.Value(address).cast(gdb.lookup_type(type_name).pointer()).dereference())


def read32(address: int) -> int:
    return read(address, "unsigned int")


def spread(address: int, bits: int) -> int:
    return address * 0x9E3779B97F4A7C15 % 2**64 >> (64 - bits)


def table(offset: int) -> int:
    """The address of a table that all copies of the library share, or 0. lock2_alerts points to their commons."""
    try:
        commons = read(int(gdb.parse_and_eval("(unsigned long long) &lock2_alerts")))
    except gdb.error as error:
        raise LookupError("the symbol lock2_alerts is missing") from error
    return read(commons + offset) if commons else 0


def ms_on(futex: int) -> list[int]:
    """The live Ms that sleep on an address, oldest first. A link is an index from 1, and then an odd number if over."""
    lines = table(LINES)
    chunks = lines + (LINE_SIZE << LINE_BITS) + POOL_CHUNKS
    seen: dict[int, None] = {}
    index = read32(lines + LINE_SIZE * spread(futex, LINE_BITS)) if lines else 0
    while index:
        chunk = ((index - 1) // FIRST_CHUNK + 1).bit_length() - 1
        m = read(chunks + 8 * chunk) + M_SIZE * (index - 1 - FIRST_CHUNK * (2**chunk - 1))
        if m in seen:
            raise gdb.GdbError("the line of waiters is corrupt: it has a loop")
        seen[m] = None
        index = read32(m)
    return [m for m in seen if read32(m + 4) % 2 == 0 and read(m + M_ADDRESS) == futex]


def label(thread: gdb.InferiorThread) -> str:
    return f"thread {thread.num} (LWP {thread.ptid[1]})"


def thread_name(identity: int) -> str:
    for thread in gdb.selected_inferior().threads():
        try:
            handle = int.from_bytes(thread.handle(), "little")
        except RuntimeError:  # gdb could not load libthread_db.
            break
        if 0 <= identity - handle < THREAD_STRUCTURE:
            return label(thread)
    return f"unknown thread {identity:#x}"


def held_by(identity: int, reentries: int) -> list[str]:
    return [f"held by {thread_name(identity)}", f"depth {reentries + 1}"]


def free_or_reserved(key: int) -> str:
    return "reserved for a waiter" if key & (ASKED | HAND_OFF) else "unlocked"


def contention(address: int) -> list[str]:
    """A mutex does not count its waiters. Its flag stays up after one has timed out, until the next unlock."""
    return ["contended"] if read32(address) & SLEEPING else []


def mutex_state(address: int) -> list[str]:
    key = read32(address)
    return ["locked" if key & HELD else free_or_reserved(key)]


def recursive_state(address: int) -> list[str]:
    owner = read(address + 16)
    return held_by(owner, read32(address + 24)) if owner else mutex_state(address)


def futexes_of(address: int, doing: str = "waiting") -> dict[int, str]:
    return {address: doing, address + TURNSTILE: doing}


def check_awaiter_in(key: int) -> None:
    """The upper bits of a plain mutex's key are 0, or the number of a record for a thread in `await`."""
    try:
        if key >> 8 and (not table(AWAITERS) or key >> 8 > read32(table(AWAITERS) + POOL_COUNT)):
            raise gdb.GdbError(f"its key is {key:#x}")
    except LookupError:
        pass


def small_mutex(address: int) -> Report:
    check_awaiter_in(read32(address))
    return Report(mutex_state(address) + contention(address), {address: "waiting"})


def mutex(address: int) -> Report:
    return Report(small_mutex(address).facts, futexes_of(address))


def recursive(address: int) -> Report:
    return Report(recursive_state(address) + contention(address), futexes_of(address))


def cond(address: int) -> Report:
    """A waiter that times out stays in the count for a while."""
    count = read32(address + COND_WAITERS) & MOST_COND_WAITERS
    return Report([f"at most {count} waiting" if count else "idle"], {address: "waiting"})


def once(address: int) -> Report:
    state = "done" if read32(address + 16) else "running" if read32(address) & HELD else "not run"
    return Report([state] + contention(address), futexes_of(address))


def holds_in_table(address: int) -> int:
    """An entry has bits 5 to 55 of the lock's address above 13 others. An odd one is in the lock's count already."""
    groups = 0 if read32(address + COUNTED) & CLOSED else read32(address + GROUPS)
    start = table(READ_HOLDS) if groups else 0
    holds = 0
    for number, length in enumerate(GROUP_LENGTHS, 1):
        if groups >> number & 1:
            entries = struct.unpack(f"<{length}Q", gdb.selected_inferior().read_memory(start, 8 * length))
            holds += sum(entry >> 13 == address % 2**56 >> 5 and entry % 2 == 0 for entry in entries)
        start += 8 * length
    return holds


def readers_of(address: int, key: int) -> list[str]:
    count = read32(address + COUNTED) // ONE_READER + bool(key & UPGRADABLE)
    try:
        count += holds_in_table(address)
    except LookupError:
        return [f"read-locked by {count} and perhaps more"]
    if count:
        return [f"read-locked by {count}"] + ["one of them upgradable"] * bool(key & UPGRADABLE)
    return [] if key & HELD else [free_or_reserved(key)]


def rwlock(address: int) -> Report:
    """Writers and upgraders queue on a mutex, whose holder then waits for the readers."""
    key = read32(address)
    if read32(address + DRAINER) & WRITER_IS_INSIDE:
        facts = ["write-locked"]
    else:
        has_writer = HELD in (key & (HELD | OPEN), key & (HELD | UPGRADABLE))
        facts = readers_of(address, key) + ["a writer waits for readers"] * has_writer
    facts += contention(address) + ["readers waiting"] * bool(key & READERS_ASLEEP)
    return Report(facts, futexes_of(address) | {address + COUNTED: "waiting", address + WRITES: "waiting"})


def holder_in_mark(address: int, mark: int) -> list[str]:
    """Who is inside the monitor at `address`, going by a mark that is not fat."""
    if mark & TAG_BITS in (FRESH_MARK, THIN_MARK):
        return held_by(mark >> 8, mark >> 3 & 31) if mark >> 8 else []
    bias = mark & ~TAG_BITS
    hold = bias + BIAS_HOLDS + HOLD_SIZE * spread(address, HOLD_BITS)
    return held_by(read(bias + BIAS_THREAD), read32(hold + 8)) if read(hold) == address else []


def monitor(address: int) -> Report:
    mark = read(address)
    tag, target = mark & TAG_BITS, mark & ~TAG_BITS
    if tag != FAT_MARK:
        holder = holder_in_mark(address, mark) or ["unlocked"]
        if tag in (BIASED_MARK, REVOKING_MARK):
            return Report(holder + [f"biased to {thread_name(read(target + BIAS_THREAD))}"])
        return Report(holder + ["thin" if tag == THIN_MARK else "biasable"])
    if not read(target + RECORD_STATE) & ATTACHED or read(target + RECORD_NAME) != address:
        return Report(["unlocked", "deflated"])
    lock = target + RECORD_LOCK
    holder = holder_in_mark(address, read(target + RECORD_DISPLACED)) or recursive_state(lock)
    waiting = read32(target + RECORD_WAITING)
    facts = holder + ["fat"] + contention(lock) + [f"{waiting} waiting"] * bool(waiting)
    return Report(facts, futexes_of(lock, "entering") | {target + RECORD_WAIT_SET: "waiting"})


# Each C++ type holds its C type and nothing else.
KINDS: dict[Callable[[int], Report], list[str]] = {
    mutex: ["lock2_mutex", "lock2::mutex", "lock2::timed_mutex"],
    small_mutex: ["lock2_small_mutex", "lock2::small_mutex"],
    recursive: ["lock2_recursive", "lock2::recursive_mutex", "lock2::recursive_timed_mutex"],
    rwlock: ["lock2_rwlock", "lock2::shared_mutex", "lock2::shared_timed_mutex"],
    cond: ["lock2_cond", "lock2::condition_variable"],
    once: ["lock2_once", "lock2::once_flag"],
    monitor: ["lock2_monitor", "lock2::monitor"],
}
READERS = {name: reader for reader, names in KINDS.items() for name in names}


class Printer:
    def __init__(self, name: str, address: int) -> None:
        self.name = name
        self.address = address

    def report(self) -> Report:
        try:
            return READERS[self.name](self.address)
        except (gdb.MemoryError, gdb.GdbError) as error:
            return Report([f"not a valid lock: {error}"])

    def to_string(self) -> str:
        return f"{self.name} <{self.report()}>"


def printer_for(value: gdb.Value) -> Printer | None:
    name = value.type.strip_typedefs().unqualified().tag
    if name is None or name not in READERS or value.address is None or value.address.type.sizeof != 8:
        return None
    return Printer(name, int(value.address))


def sleeping_threads() -> dict[str, int]:
    """The futex that each thread is blocked on. It has to select each thread, which a printer must not do."""
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
    architecture = selected_frame.architecture().name()
    if architecture not in FUTEX_CALLS:
        raise gdb.GdbError(f"cannot tell which threads wait on {architecture}")
    number, futex_calls, argument = FUTEX_CALLS[architecture]
    found = {}
    try:
        for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num):
            thread.switch()
            frame = gdb.newest_frame()
            if int(frame.read_register(number)) in futex_calls:
                found[label(thread)] = int(frame.read_register(argument))
    finally:
        selected_thread.switch()
        selected_frame.select()
    return found


def sleepers_on(futex: int, threads: dict[str, int]) -> Iterator[str]:
    yield from (name for name, address in threads.items() if address == futex)
    try:
        ms = ms_on(futex) + ms_on(futex + THREADS_LINE)
    except LookupError as error:
        yield f"perhaps others, which cannot be found because {error}"
        return
    for m in ms:
        if read(m + M_RESUME):
            yield f"a fiber or io_uring request, with context {read(m + M_CONTEXT):#x}"
        else:
            on_its_semaphore = (name for name, address in threads.items() if m <= address < m + M_SIZE)
            yield next(on_its_semaphore, "a thread that is not asleep now")


class InfoLock2(gdb.Command):
    """Show a lock2 lock and the threads and fibers that sleep on it.
    Usage: info lock2 EXPRESSION
    EXPRESSION is a lock, or a pointer or reference to one."""

    def __init__(self) -> None:
        super().__init__("info lock2", gdb.COMMAND_STATUS, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("usage: info lock2 EXPRESSION")
        try:
            value = gdb.parse_and_eval(argument)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from error
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF):
            value = value.referenced_value()
        printer = printer_for(value)
        if printer is None:
            raise gdb.GdbError(f"{argument} is not a lock2 lock in memory: its type is {value.type}")
        print(printer.to_string())
        threads = sleeping_threads()
        for futex, doing in printer.report().futexes.items():
            for name in sleepers_on(futex, threads):
                print(f"  {doing}: {name}")


class Printers(gdb.printing.PrettyPrinter):
    def __call__(self, value: gdb.Value) -> Printer | None:
        return printer_for(value)


gdb.printing.register_pretty_printer(None, Printers("lock2"), replace=True)
InfoLock2()
