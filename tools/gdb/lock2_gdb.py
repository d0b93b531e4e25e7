"""Shows lock2's locks in gdb. Load it with "source lock2_gdb.py".

"print LOCK" gives the state, the owner and how many wait; "info lock2 LOCK" also names the waiting threads.
It only reads memory, so it works on core files, and it needs no debug information for the library. The bits are
those of lib/lock_word.hpp and lock2/detail/mark.h, and the layouts are those of a 64-bit target.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import gdb
import gdb.printing

LOCKED, RESERVED, BIASED, READER = 0x01, 0x02, 0x08, 0x100
WAITM = 8
SLOT_ROWS, SLOT_COLUMN_BITS = 256, 3

TAG_BITS = 7
FRESH_MARK, THIN_MARK, BIASED_MARK, REVOKING_MARK, FAT_MARK = range(5)
BIAS_THREAD, BIAS_HOLDS, HOLD_SIZE, HOLD_BITS = 8, 24, 16, 7
RECORD_STATE, RECORD_LOCK, RECORD_DISPLACED, RECORD_NAME, RECORD_WAIT_SET = 0, 8, 40, 72, 80
ATTACHED = 2

# Memory that is not a lock yet may hold anything.
LONGEST_LINE = 10_000
# The thread pointer is the pthread_t on x86-64, and just past its structure on AArch64.
THREAD_STRUCTURE = 4096


@dataclass
class Report:
    facts: list[str]
    # The addresses of the waiters' records, oldest first, under what they are doing.
    lines: dict[str, list[int]] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(self.facts + [f"{len(line)} {name}" for name, line in self.lines.items() if line])


def read(address: int, type_name: str = "unsigned long long") -> int:
    return int(gdb.Value(address).cast(gdb.lookup_type(type_name).pointer()).dereference())


def read32(address: int) -> int:
    return read(address, "unsigned int")


def spread(address: int, bits: int) -> int:
    return address * 0x9E3779B97F4A7C15 % 2**64 >> (64 - bits)


def line_at(waitm: int) -> list[int]:
    """A record starts with the address of the next older one."""
    records: list[int] = []
    record = read(waitm)
    while record:
        if len(records) == LONGEST_LINE:
            raise gdb.GdbError(f"its line is longer than {LONGEST_LINE}")
        records.append(record)
        record = read(record)
    return records[::-1]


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
    return "reserved for a waiter" if key & RESERVED else "unlocked"


def mutex(address: int) -> Report:
    key = read32(address)
    return Report(["locked" if key & LOCKED else free_or_reserved(key)], {"waiting": line_at(address + WAITM)})


def recursive(address: int) -> Report:
    report = mutex(address)
    if owner := read(address + 16):
        report.facts = held_by(owner, read32(address + 24))
    return report


def cond(address: int) -> Report:
    line = line_at(address + WAITM)
    return Report([] if line else ["idle"], {"waiting": line})


def once(address: int) -> Report:
    report = mutex(address)
    report.facts = ["done" if read32(address + 16) else "running" if read32(address) & LOCKED else "not run"]
    return report


def readers_in_slots(address: int) -> int:
    column = -read(address + 24) % 2**64 + 8 * spread(address, SLOT_COLUMN_BITS)
    return sum(read(column + (8 * row << SLOT_COLUMN_BITS)) == address for row in range(SLOT_ROWS))


def rwlock(address: int) -> Report:
    key = read32(address)
    readers = key // READER + (readers_in_slots(address) if key & BIASED else 0)
    state = "write-locked" if key & LOCKED else f"read-locked by {readers}" if readers else free_or_reserved(key)
    lines = {"waiting": line_at(address + WAITM), "waiting to read": line_at(address + WAITM + 8)}
    return Report([state] + ["biased to readers"] * bool(key & BIASED), lines)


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
    lock = recursive(target + RECORD_LOCK)
    holder = holder_in_mark(address, read(target + RECORD_DISPLACED)) or lock.facts
    lines = {"entering": lock.lines["waiting"], "waiting": line_at(target + RECORD_WAIT_SET + WAITM)}
    return Report(holder + ["fat"], lines)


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


def stacks() -> dict[str, range]:
    """Where each thread's frames are. It has to select each thread, which a printer must not do."""
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
    found = {}
    try:
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            frame = gdb.newest_frame()
            low = int(frame.read_register("sp"))
            while older := frame.older():
                frame = older
            found[label(thread)] = range(low, int(frame.read_register("sp")))
    finally:
        selected_thread.switch()
        selected_frame.select()
    return found


class InfoLock2(gdb.Command):
    """Show a lock2 lock and the threads in its line, oldest first.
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
        waiters = [(doing, record) for doing, line in printer.report().lines.items() for record in line]
        threads = stacks() if waiters else {}
        for doing, record in waiters:
            on_stack = (name for name, stack in threads.items() if record in stack)
            print(f"  {doing}: {next(on_stack, f'a fiber or io_uring request at {record:#x}')}")


class Printers(gdb.printing.PrettyPrinter):
    def __call__(self, value: gdb.Value) -> Printer | None:
        return printer_for(value)


gdb.printing.register_pretty_printer(None, Printers("lock2"), replace=True)
InfoLock2()
