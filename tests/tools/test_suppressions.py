"""--suppressions and --ignore."""

import json
import unittest

from harness import FINDING, PLANTED, REFUSED, Case, lock2


class Suppressions(Case):
    def check(self, contents, scenario="inversion", *options):
        (self.directory / "known").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return lock2("check", "--suppressions", "known", *options, "--", PLANTED / "ordered", scenario, cwd=self.directory)

    def test_each_kind_of_rule_silences_a_finding(self):
        for rule in ["function: backwards", "function: back*", "function: void take_second<Mutex>(Mutex&)",
                     "module: ordered", "module: /opt/bin/ord*", "lock: apples"]:
            with self.subTest(rule):
                self.expect(self.check(rule), 0, "no lock-order inversion", "Suppressed: 1 finding")
        self.expect(self.check("lock: lock taken in take_second*", "many_pairs"), 0)
        self.expect(self.check("function: *lucky_nested_read", "lucky_nested_read"), 0, "Suppressed: 1 finding")
        self.expect(self.check("lock: apples", "as_semaphore"), 0)

    def test_function_has_the_same_name_whether_it_is_inlined_or_not(self):
        for program in [PLANTED / "inlined_at_0", PLANTED / "inlined_at_2"]:
            for name in ["game::(anonymous namespace)::visit", "game::(anonymous namespace)::vis*", "game::visit",
                         "game::(anonymous namespace)::Map<int>::walk(int)", "game::play", "start_game",
                         "game::play::{lambda}::operator()"]:
                with self.subTest(program=program.name, name=name):
                    self.expect(lock2("check", "--ignore", f"function: {name}", "--", program), 0, "Suppressed: 1 finding")
            self.expect(lock2("check", "--ignore", "function: other::visit", "--", program), FINDING, " game::visit at ")
        numbered = "function: game::play()::{lambda(int)#1}::operator()(int) const"
        self.expect(lock2("check", "--ignore", numbered, "--", PLANTED / "inlined_at_2"), 0)

    def test_rule_matches_whole_names_and_one_that_matched_nothing_is_named(self):
        result = self.check("# Known\nlock: apple\nfunction: [b]ackward?\nfunction: pears\n")
        self.expect(result, FINDING, 'Matched nothing: "apple" (known:2)', "known:3", "known:4")

    def test_known_finding_does_not_hide_the_same_locks_taken_elsewhere(self):
        report = json.loads(self.check("function: backwards", "backwards_from_two_places", "--json").stderr)
        (finding,) = report["findings"]
        self.assertEqual((finding["links"][-1]["held"]["stack"][1]["function"], report["suppressed"]), ("backwards_again", 1))

    def test_deadlock_is_never_silenced(self):
        self.expect(self.check("module: *", "deadlock"), FINDING, "deadlock of 3 threads")

    def test_file_may_be_as_people_type_it(self):
        for contents in ["\ufefflock:apples", "# Known\r\n\r\n  Lock : apples  # why\r\n", "#\rlock:\tapples\u00a0\r",
                         'LOCK: "apples"\n\n\n', b"# caf\xe9\nlock: apples\n"]:
            with self.subTest(contents):
                self.expect(self.check(contents), 0, "Suppressed: 1 finding")

    def test_bad_line_is_named_before_the_program_runs(self):
        for line in ["apples", "mutex: apples", "lock:", "lock apples", "lock::apples"]:
            result = self.check(f"# Known\r\n\r\n{line}\r\n")
            self.expect(result, REFUSED, f'known:3: "{line}" is not a rule', "function: NAME")
            self.assertNotIn("lock2 check:", result.stderr)
        self.expect(self.check("lock: apples".encode("utf-16")), REFUSED, "save it as UTF-8")
        for path, cause in [("missing", "No such file"), (".", "Is a directory"), ("/dev/zero", "larger than 1 MiB")]:
            self.expect(lock2("check", "--suppressions", path, "--", "true", cwd=self.directory), REFUSED, cause)


if __name__ == "__main__":
    unittest.main()
