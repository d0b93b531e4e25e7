"""Runs inside gdb, on debuggee.cpp: first on the live process, then on its core file."""

import os
import tempfile
import unittest

import gdb


def run(command):
    return gdb.execute(command, to_string=True).strip()


def shown(expression):
    return run(f"output {expression}")


def thread(variable):
    lwp = int(gdb.parse_and_eval(variable))
    (number,) = [thread.num for thread in gdb.selected_inferior().threads() if thread.ptid[1] == lwp]
    return f"thread {number} (LWP {lwp})"


def line_of(expression):
    return [line.strip() for line in run(f"info lock2 {expression}").splitlines() if line.startswith("  ")]


class Printers(unittest.TestCase):
    def test_a_mutex_shows_its_state_and_whether_threads_wait(self):
        self.assertEqual(shown("free_mutex"), "lock2_mutex <unlocked>")
        self.assertEqual(shown("busy_mutex"), "lock2_mutex <locked, contended>")
        self.assertEqual(shown("timed"), "lock2::timed_mutex <locked>")

    def test_waiting_threads_are_named(self):
        self.assertEqual(line_of("&busy_mutex"), [f"waiting: {thread('first')}", f"waiting: {thread('second')}"])

    def test_a_small_mutex_shows_the_same(self):
        self.assertEqual(shown("tiny"), "lock2::small_mutex <locked, contended>")
        self.assertEqual(line_of("tiny"), [f"waiting: {thread('tiny_waiter')}"])

    def test_a_fiber_is_named_by_its_context(self):
        context = int(gdb.parse_and_eval("&awaited_by_fiber"))
        self.assertEqual(line_of("awaited_by_fiber"), [f"waiting: a fiber or io_uring request, with context {context:#x}"])

    def test_naming_them_keeps_the_selected_thread_and_frame(self):
        run("up")
        before = gdb.selected_thread().num, gdb.selected_frame().name()
        line_of("busy_mutex")
        self.assertEqual((gdb.selected_thread().num, gdb.selected_frame().name()), before)

    def test_a_recursive_mutex_shows_its_owner_and_depth(self):
        self.assertEqual(shown("nested"), f"lock2::recursive_mutex <held by {thread('owner')}, depth 2, contended>")
        self.assertEqual(line_of("nested"), [f"waiting: {thread('nested_waiter')}"])

    def test_a_condition_shows_its_waiters(self):
        self.assertEqual(shown("idle_cond"), "lock2::condition_variable <idle>")
        self.assertEqual(shown("cond"), "lock2::condition_variable <at most 1 waiting>")
        self.assertEqual(line_of("cond"), [f"waiting: {thread('cond_waiter')}"])

    def test_a_rwlock_counts_its_readers_wherever_they_are(self):
        self.assertEqual(shown("written"), "lock2::shared_mutex <write-locked, readers waiting>")
        self.assertEqual(line_of("written"), [f"waiting: {thread('reader')}"])
        self.assertIn("read-locked by 2, one of them upgradable", shown("upgradable"))
        self.assertEqual(line_of("upgradable"), [f"waiting: {thread('upgrader')}"])
        self.assertEqual(shown("shared"), "lock2::shared_mutex <read-locked by 2, a writer waits for readers>")
        self.assertEqual(line_of("shared"), [f"waiting: {thread('writer')}"])
        self.assertEqual(shown("read_often"), "lock2_rwlock <read-locked by 100>")

    def test_a_once_flag_shows_whether_it_ran(self):
        self.assertEqual(shown("not_run"), "lock2::once_flag <not run>")
        self.assertEqual(shown("done"), "lock2::once_flag <done>")

    def test_a_monitor_shows_its_owner_in_every_state(self):
        owner = thread("owner")
        self.assertEqual(shown("fresh_monitor"), "lock2_monitor <unlocked, biasable>")
        self.assertEqual(shown("cpp_monitor"), "lock2::monitor <unlocked, biasable>")
        self.assertEqual(shown("biased_monitor"), f"lock2_monitor <held by {owner}, depth 2, biased to {owner}>")
        self.assertEqual(shown("thin_monitor"), f"lock2_monitor <held by {owner}, depth 3, thin>")
        self.assertEqual(shown("deflated_monitor"), "lock2_monitor <unlocked, deflated>")
        self.assertEqual(shown("fat_monitor"), f"lock2_monitor <held by {owner}, depth 1, fat, contended, 1 waiting>")
        self.assertEqual(
            line_of("fat_monitor"), [f"entering: {thread('monitor_enterer')}", f"waiting: {thread('monitor_waiter')}"]
        )

    def test_memory_that_is_no_lock_is_called_so(self):
        self.assertIn("not a valid lock: Cannot access memory", shown("wild_monitor"))
        self.assertIn("not a valid lock: its key is 0xa5a5a5a5", shown("garbage"))
        with self.assertRaisesRegex(gdb.error, "not a lock2 lock"):
            run("info lock2 owner")


def passes():
    return unittest.TextTestRunner(verbosity=2).run(unittest.defaultTestLoader.loadTestsFromTestCase(Printers)).wasSuccessful()


run("break all_set")
run("run")
live = passes()
with tempfile.TemporaryDirectory() as directory:
    core = os.path.join(directory, "core")
    run(f"generate-core-file {core}")
    run("kill")
    run(f"core-file {core}")
    dead = passes()
run(f"quit {0 if live and dead else 1}")
