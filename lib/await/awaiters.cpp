#include "lib/await/awaiters.hpp"

#include <utility>

#include "lib/mutex/key.hpp"
#include "lib/park/commons.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {
namespace {

Awaiter& at(std::uint32_t index) { return (*commons().awaiters.get())[index]; }

// Whether its waiter is known to be gone. In a forked child, that may yet be the thread that forked from a handler.
bool is_gone(const Awaiter& awaiter) {
  return load<kAcquire>(awaiter.use) == Awaiter::kAbandoned || awaiter.epoch != platform::fork_epoch();
}

// Past the deadline the predicate is not called, since the waiter may have vanished.
bool is_ready(Awaiter& awaiter) {
  if (awaiter.deadline.has_passed()) return true;
  if (!cas<kAcquire>(awaiter.use, Awaiter::kIdle, Awaiter::kTested)) return true;
  const bool holds = awaiter.predicate();
  store<kRelease>(awaiter.use, Awaiter::kIdle);
  return holds;
}

}  // namespace

AwaiterList::AwaiterList(std::uint32_t& key) : key_(key), first_(Key::in(key).upper()) {}

AwaiterList::~AwaiterList() {
  Key::update(key_, [this](Key seen) { return seen.with_upper(first_); });
}

void AwaiterList::add(std::uint32_t index) {
  Awaiter& own = at(index);
  own.is_called = false;
  own.next_group = own.next_in_group = 0;
  own.last_in_group = index;
  std::uint32_t* link = &first_;
  while (*link != 0 && (at(*link).is_called || !at(*link).shares_predicate_with(own))) {
    link = &at(*link).next_group;
  }
  if (*link == 0) {
    *link = index;
  } else {
    Awaiter& first = at(*link);
    at(first.last_in_group).next_in_group = index;
    first.last_in_group = index;
  }
}

// The rest of the group goes to the end of the list, so that a group that is always ready cannot starve the others.
void AwaiterList::remove_first_of_group(std::uint32_t& link) {
  const Awaiter& first = at(link);
  link = first.next_group;
  if (first.next_in_group == 0) return;
  std::uint32_t* end = &link;
  while (*end != 0) end = &at(*end).next_group;
  *end = first.next_in_group;
  at(*end).next_group = 0;
  at(*end).last_in_group = first.last_in_group;
}

void AwaiterList::remove(std::uint32_t index) {
  for (std::uint32_t* link = &first_; *link != 0; link = &at(*link).next_group) {
    if (*link == index) return remove_first_of_group(*link);
    Awaiter& first = at(*link);
    if (at(index).is_called || !first.shares_predicate_with(at(index))) continue;
    for (std::uint32_t member = *link; member != 0; member = at(member).next_in_group) {
      if (at(member).next_in_group != index) continue;
      at(member).next_in_group = at(index).next_in_group;
      if (first.last_in_group == index) first.last_in_group = member;
      return;
    }
  }
}

const std::uint32_t* AwaiterList::call_one(bool is_fiber) {
  for (std::uint32_t* link = &first_; *link != 0;) {
    const std::uint32_t index = *link;
    Awaiter& awaiter = at(index);
    const bool is_live = !is_gone(awaiter);
    if (awaiter.is_fiber != is_fiber || (is_live && !awaiter.is_called && !is_ready(awaiter))) {
      link = &awaiter.next_group;
      continue;
    }
    if (is_live && awaiter.is_called && is_within(awaiter.called_at, kLongestTurn)) return nullptr;
    remove_first_of_group(*link);
    if (load<kAcquire>(awaiter.use) == Awaiter::kAbandoned) {
      commons().awaiters.get()->give_back(index);
    } else if (is_live && !awaiter.is_called) {
      awaiter.is_called = true;
      awaiter.called_at = platform::spin_clock();
      awaiter.next_in_group = 0;
      awaiter.next_group = std::exchange(first_, index);
      const Phase last = Phase::after(Phase::of(awaiter.call).number(), 0).swap_into(awaiter.call);
      return last.has_sleepers() ? &awaiter.call.key : nullptr;
    }
  }
  return nullptr;
}

}  // namespace lock2::internal
