// The lock-free line of Ms by itself. Behind the seam there are two lines, and Ms come in chunks of 2, 4 and so on.
#include <array>
#include <deque>

#include "lib/park/park.hpp"
#include "scenarios/scenario.hpp"

namespace sim {
namespace {

using lock2::internal::kAll;
using lock2::internal::M;

// Three addresses, so that two share a line.
class Lines {
 public:
  struct Sleeper {
    unsigned word = 0;
    unsigned resumes = 0;
    bool is_in_line = false;
    bool was_woken = false;
    M* m = nullptr;
  };

  Sleeper& join(unsigned word, bool at_front) {
    Sleeper& sleeper = sleepers_.emplace_back(Sleeper{.word = word});
    const lock2_waiter_t waiter{nullptr, [](void* context) { ++static_cast<Sleeper*>(context)->resumes; }, &sleeper};
    sleeper.m = M::join(&words_[word], &waiter, at_front);
    for (const Sleeper& other : sleepers_) check(!other.is_in_line || other.m != sleeper.m, "two sleepers share an M");
    sleeper.is_in_line = true;
    return sleeper;
  }

  static void leave(Sleeper& sleeper) {
    sleeper.is_in_line = false;
    sleeper.was_woken = sleeper.m->release();
  }

  // It has to wake as many as it was asked for, unless that leaves none that was there all along.
  void wake(unsigned word, unsigned count) {
    std::vector<const Sleeper*> earlier;
    for (const Sleeper& sleeper : sleepers_) {
      if (sleeper.is_in_line && sleeper.word == word) earlier.push_back(&sleeper);
    }
    const unsigned woken = M::wake(&words_[word], count);
    check(woken <= count, "a wake-up took too many");
    if (woken == count) return;
    for (const Sleeper* sleeper : earlier) {
      check(!sleeper->is_in_line || sleeper->m->is_woken() || !sleeper->is_in_line, "lost wake-up: an M was missed");
    }
  }

  void churn() {
    repeat(4, [this] {
      if (one_in(3)) return wake(any_word(), choose({1U, 2U, kAll}));
      Sleeper& first = join(any_word(), one_in(3));
      if (one_in(3)) leave(join(any_word(), one_in(3)));
      dawdle();
      if (!one_in(4)) leave(first);
    });
  }

  void finish() {
    for (unsigned word = 0; word < words_.size(); ++word) wake(word, kAll);
    for (Sleeper& sleeper : sleepers_) {
      if (sleeper.is_in_line) leave(sleeper);
      check(sleeper.resumes <= 1, "an M was woken twice");
      check(is_disturbed() || sleeper.was_woken == (sleeper.resumes == 1), "an M and its waker disagree");
    }
  }

 private:
  static unsigned any_word() { return choose({0U, 0U, 0U, 1U, 2U}); }

  std::array<std::uint32_t, 3>& words_ = make<std::array<std::uint32_t, 3>>("words");
  std::deque<Sleeper> sleepers_;
};

SCENARIO(line_wakes_each_m_once_and_misses_none, kNothing) {
  Lines lines;
  spawn_some(2, 5, [&] { lines.churn(); });
  join_all();
  lines.finish();
}

SCENARIO(line_survives_threads_that_stop_or_vanish, kNothing) {
  Lines lines;
  unsigned running = 0;
  spawn_some(1, 3, [&] { stop_or_vanish([&] { lines.churn(); }, When::kAnyStep, [&] { return running == 0; }); });
  running = spawn_some(1, 3, [&] {
    lines.churn();
    --running;
  });
  join_all();
  lines.finish();
}

SCENARIO(line_wakes_the_oldest_while_others_come_and_go, kNothing) {
  Lines lines;
  spawn_some(1, 3, [&] { repeat(4, [&] { Lines::leave(lines.join(1 + choose(2), one_in(3))); }); });
  std::deque<Lines::Sleeper*> expected;
  repeat(10, [&] {
    if (expected.empty() || one_in(2)) {
      const bool at_front = one_in(4);
      expected.insert(at_front ? expected.begin() : expected.end(), &lines.join(0, at_front));
      return;
    }
    lines.wake(0, 1);
    check(expected.front()->resumes == 1, "order: the first M of the line was passed over");
    Lines::leave(*expected.front());
    expected.pop_front();
  });
  join_all();
  lines.finish();
}

}  // namespace
}  // namespace sim
