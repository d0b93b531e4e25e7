"""Shows lock2's locks in gdb. Load it with "source lock2_gdb.py".

"print LOCK" gives the state, the owner and how many wait; "info lock2 LOCK" also names the waiting threads.
It only reads memory and registers, so it works on core files, and it needs no debug information for the library. The
layouts are those of lib/core and lock2/detail/mark.h on a little-endian 64-bit target.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import gdb
import gdb.printing

LOCKED, RESERVED, HANDED_OFF, SHARED, UPGRADABLE, SLOTS, BIASED = (1 << bit for bit in range(7))
KEY, FLAGS, WAITERS = 0, 4, 8
READERS_SLEEPING, READER = 0x10, 0x100
COND_WAITERS, MOST_COND_WAITERS = 4, 2**30 - 1

# Offsets in the commons, and in an M.
BUCKETS, BUCKET_SIZE, BUCKET_BITS = 4096, 64, 8
M_CHUNKS, FIRST_CHUNK = 20544, 64
ROWS, SLOT_ROWS, SLOT_COLUMN_BITS = 86400, 256, 3
THREADS_LINE = 1  # Added to the address that a thread on a semaphore sleeps on.
M_SIZE, M_ADDRESS, M_RESUME, M_CONTEXT = 192, 16, 24, 32

# For each architecture: the register that names a system call, its values in a futex wait, and the first argument's.
FUTEX_CALLS = {"i386:x86-64": ("orig_rax", (202, 219), "rdi"), "aarch64": ("x8", (98, 128), "x0")}

TAG_BITS = 7
FRESH_MARK, THIN_MARK, BIASED_MARK, REVOKING_MARK, FAT_MARK = range(5)
BIAS_THREAD, BIAS_HOLDS, HOLD_SIZE, HOLD_BITS = 8, 24, 16, 7
RECORD_STATE, RECORD_LOCK, RECORD_DISPLACED, RECORD_WAITING, RECORD_NAME, RECORD_WAIT_SET = 0, 8, 40, 48, 72, 80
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


def commons() -> int:
    """The memory that all copies of the library share. It starts with the table that lock2_parkings points to."""
    try:
        return read(int(gdb.parse_and_eval("(unsigned long long) &lock2_parkings")))
    except gdb.error as error:
        raise LookupError("the symbol lock2_parkings is missing") from error


def ms_on(futex: int) -> list[int]:
    """The live Ms that sleep on an address, oldest first. A link is an index from 1, and then a version."""
    base = commons()
    seen: dict[int, None] = {}
    index = read32(base + BUCKETS + BUCKET_SIZE * spread(futex, BUCKET_BITS))
    while index:
        chunk = ((index - 1) // FIRST_CHUNK + 1).bit_length() - 1
        m = read(base + M_CHUNKS + 8 * chunk) + M_SIZE * (index - 1 - FIRST_CHUNK * (2**chunk - 1))
        if m in seen:
            raise gdb.GdbError("the line of waiters is corrupt: it has a loop")
        seen[m] = None
        index = read32(m)
    return [m for m in seen if read32(m + 4) % 4 == 0 and read(m + M_ADDRESS) == futex]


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


def holder_of(address: int, valid: int) -> int:
    holder = read32(address + KEY) & 0xFF
    if holder & ~valid:
        raise gdb.GdbError(f"its key ends in {holder:#x}")
    return holder


def free_or_reserved(holder: int) -> str:
    return "reserved for a waiter" if holder & (RESERVED | HANDED_OFF) else "unlocked"


def counted(count: int, doing: str) -> list[str]:
    return [f"{count} {doing}"] if count else []


def waiters_of(address: int, doing: str = "waiting") -> list[str]:
    waiters = read32(address + WAITERS)
    return counted(waiters >> 10 & 0xFFF, doing) + counted(((waiters >> 5) - waiters) % 32, "spinning")


def mutex_state(address: int) -> list[str]:
    holder = holder_of(address, LOCKED | RESERVED | HANDED_OFF)
    return ["locked" if holder & LOCKED else free_or_reserved(holder)]


def recursive_state(address: int) -> list[str]:
    owner = read(address + 16)
    return held_by(owner, read32(address + 24)) if owner else mutex_state(address)


def futexes_of(address: int, doing: str = "waiting") -> dict[int, str]:
    return {address + FLAGS: doing, address + KEY: doing}


def mutex(address: int) -> Report:
    return Report(mutex_state(address) + waiters_of(address), futexes_of(address))


def recursive(address: int) -> Report:
    return Report(recursive_state(address) + waiters_of(address), futexes_of(address))


def cond(address: int) -> Report:
    """A waiter that times out stays in the count for a while."""
    count = read32(address + COND_WAITERS) & MOST_COND_WAITERS
    return Report([f"at most {count} waiting" if count else "idle"], {address: "waiting"})


def once(address: int) -> Report:
    state = "done" if read32(address + 16) else "running" if read32(address + KEY) & LOCKED else "not run"
    return Report([state] + waiters_of(address), futexes_of(address))


def readers_of(address: int, holder: int) -> str:
    """A slot holds the lock's address, perhaps with the low bit set."""
    count = read32(address + FLAGS) // READER
    if holder & SLOTS:
        try:
            column = commons() + ROWS + 8 * spread(address, SLOT_COLUMN_BITS)
        except LookupError:
            return f"read-locked by {count} and perhaps more"
        count += sum(read(column + (8 * row << SLOT_COLUMN_BITS)) & ~1 == address for row in range(SLOT_ROWS))
    return f"read-locked by {count}" if count else free_or_reserved(holder)


def rwlock(address: int) -> Report:
    holder = holder_of(address, 2 * BIASED - 1)
    facts = ["write-locked" if holder & LOCKED else readers_of(address, holder)]
    facts += ["one of them upgradable"] * bool(holder & UPGRADABLE) + ["biased to readers"] * bool(holder & BIASED)
    facts += waiters_of(address, "waiting to write")
    facts += ["readers waiting"] * bool(read32(address + FLAGS) & READERS_SLEEPING)
    return Report(facts, futexes_of(address))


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
    counts = waiters_of(lock, "entering") + counted(read32(target + RECORD_WAITING), "waiting")
    return Report(holder + ["fat"] + counts, futexes_of(lock, "entering") | {target + RECORD_WAIT_SET: "waiting"})


# Each C++ type holds its C type and nothing else.
KINDS: dict[Callable[[int], Report], list[str]] = {
    mutex: ["lock2_mutex", "lock2::mutex", "lock2::timed_mutex"],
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
