"""Checks the simulator against results that follow from its costs, and the models against what is known of them."""

import unittest
from dataclasses import replace

import report
from points import GROUPS, MACHINES, SHAPES, WORKLOADS, Load, Point, sweep
from runs import Figures, RunFailed, Runner, execute, request

FAST = MACHINES["fast"]


def simulate(name: str, load: Load, threads: int, cores: int = 0, machine: str = "fast", seed: int = 1) -> Figures:
    load = replace(load, threads=threads, cores=cores or threads)
    return execute("simulate", request(name, load, MACHINES[machine], seed, 3 if cores == 0 else 60))


class Simulator(unittest.TestCase):
    def test_a_seed_repeats_and_another_differs(self) -> None:
        first, again, other = (simulate("lock2", SHAPES["short"], 16, seed=seed) for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_one_thread_pays_for_its_work_and_two_atomics(self) -> None:
        figures = simulate("futex", Load("mutex", 100, 100), 1)
        self.assertAlmostEqual(1000 / figures["ops_per_us"], 200 + 2 * FAST.atomic, delta=10)
        self.assertEqual((figures["transfers_per_op"], figures["system_calls_per_op"]), (0, 0))

    def test_each_guarded_line_costs_a_saturated_lock_one_transfer(self) -> None:
        for machine in ("fast", "slow"):
            few, many = (simulate("mcs", Load("mutex", 0, 0, lines=lines), 8, machine=machine) for lines in (4, 14))
            each = (1000 / many["ops_per_us"] - 1000 / few["ops_per_us"]) / 10
            self.assertAlmostEqual(each / MACHINES[machine].transfer, 1, delta=0.1)

    def test_readers_share_the_data_but_not_a_counter(self) -> None:
        figures = simulate("counter", replace(SHAPES["reads-only"], lines=32), 16)
        self.assertTrue(1 < figures["transfers_per_op"] <= 3, figures)

    def test_threads_share_too_few_cores_evenly(self) -> None:
        figures = simulate("futex", Load("mutex", 0, 10_000, locks=4096), 12, cores=4)
        self.assertAlmostEqual(figures["cpus_busy"], 4, delta=0.01)
        self.assertAlmostEqual(figures["ops_per_us"], 0.4, delta=0.02)
        self.assertGreater(figures["slowest_share"], 0.75)

    def test_slow_wake_ups_slow_a_barrier(self) -> None:
        round_ns = 2000 / simulate("glibc", SHAPES["barrier"], 2, machine="sockets")["ops_per_us"]
        self.assertAlmostEqual(round_ns / MACHINES["sockets"].wake_latency, 1, delta=0.2)

    def test_requeued_sleepers_are_woken_by_the_mutex_and_sleep_only_once(self) -> None:
        requeued = simulate("requeues", SHAPES["barrier"], 32)
        self.assertAlmostEqual(requeued["sleeps_per_op"], 1, delta=0.1)
        self.assertGreater(requeued["slowest_share"], 0.8)

    def test_a_broken_lock_fails_the_run(self) -> None:
        for contestant, message in (("admits-all", "two threads in"), ("wakes-nobody", "a hang")):
            with self.assertRaisesRegex(RunFailed, message):
                simulate(contestant, SHAPES["short"], 8)


class Models(unittest.TestCase):
    def test_mcs_is_fair_and_busy_and_collapses_on_too_few_cores(self) -> None:
        figures = simulate("mcs", SHAPES["short"], 16)
        self.assertGreater(figures["slowest_share"], 0.95)
        self.assertAlmostEqual(figures["cpus_busy"], 16, delta=0.01)
        mcs, futex = (simulate(name, SHAPES["short"], 16, cores=4)["ops_per_us"] for name in ("mcs", "futex"))
        self.assertLess(mcs, futex / 10)

    def test_futex_leaves_cores_idle_behind_long_sections(self) -> None:
        self.assertLess(simulate("futex", Load("mutex", 50_000, 0), 32)["cpus_busy"], 2)

    def test_spinning_saves_system_calls_on_short_sections(self) -> None:
        futex, *spinning = (simulate(name, Load("mutex", 300, 600), 2) for name in ("futex", "adaptive", "abseil"))
        for figures in spinning:
            self.assertLess(figures["system_calls_per_op"], futex["system_calls_per_op"] / 2)

    def test_slotted_readers_move_no_cache_lines(self) -> None:
        self.assertEqual(simulate("slotted", SHAPES["reads-only"], 16)["transfers_per_op"], 0)

    def test_swift_leaves_the_line_with_the_holder(self) -> None:
        swift, adaptive = (simulate(name, SHAPES["tiny"], 2)["transfers_per_op"] for name in ("swift", "adaptive"))
        self.assertLess(swift, adaptive / 2)

    def test_readers_overlap(self) -> None:
        for name in WORKLOADS["rwlock"].models:
            self.assertGreater(simulate(name, Load("rwlock", 10_000, 0, write_every=10**9), 16)["ops_per_us"], 1.4)


class RealMachine(unittest.TestCase):
    def test_the_peers_run_each_workload(self) -> None:
        for shape, peer in (("short", "abseil"), ("write-in-5", "counter"), ("queue", "glibc"), ("barrier", "glibc")):
            load = replace(SHAPES[shape], threads=2, cores=2)
            self.assertGreater(execute("native", request(peer, load, FAST, 1, 300))["ops_per_us"], 0)


class Sweep(unittest.TestCase):
    def test_every_contestant_ends_every_shape(self) -> None:
        rows = list(report.summary(Runner(1, None, 2).run(sweep(1, ["sockets"], [8]))))
        self.assertEqual(len([row for row in rows if "the best" in row]), len(GROUPS), rows)

    def test_the_summary_gives_means_and_the_worst_point_and_doubts_glibc_on_tiny_sections(self) -> None:
        def figures(lock2: float) -> dict[str, Figures]:
            models = {name: {"ops_per_us": 1.0, "cpus_busy": 8.0} for name in WORKLOADS["mutex"].models}
            return models | {"swift": {"ops_per_us": 2, "cpus_busy": 8}, "lock2": {"ops_per_us": lock2, "cpus_busy": 4}}

        rates = {"tiny": 16, "short": 0.5, "long": 8}
        results = {Point(name, "slow", replace(SHAPES[name], cores=8)): figures(rate) for name, rate in rates.items()}
        rows = list(report.summary(results))
        self.assertIn("| mutex: futex | 2 | 2.00 | 4.00 | 0.50 | short (slow, 8 cores) |", rows)
        self.assertIn("| mutex: the best | 3 | 2.00 | 4.00 | 0.25 | short (slow, 8 cores) |", rows)


if __name__ == "__main__":
    unittest.main()
