// Gives each row of a profile a name of its own.
#include "tools/cli/profile/contention.hpp"

namespace lock2::cli {
namespace {

using Namesakes = std::vector<ContendedLock*>;

std::vector<Namesakes> clashes_in(const Namesakes& locks) {
  std::map<std::string, Namesakes> by_name;
  for (ContendedLock* lock : locks) by_name[lock->name].push_back(lock);
  std::vector<Namesakes> clashes;
  for (auto& [name, namesakes] : by_name) {
    if (namesakes.size() > 1) clashes.push_back(std::move(namesakes));
  }
  return clashes;
}

// Adds to each name the first caller in which their stacks differ, from `depth` on. If there is none, as for globals,
// it adds the address.
void tell_apart(const Namesakes& locks, std::size_t depth, Symbols& symbols) {
  std::vector<std::string> callers;
  for (const ContendedLock* lock : locks) {
    const std::vector<const Frame*> frames =
        symbols.frames(lock->place.module() == 0 || !lock->is_object ? lock->heaviest_waiter() : 0);
    callers.push_back(depth < frames.size() ? ", from " + frames[depth]->describe() : "");
  }
  if (std::ranges::count(callers, callers[0]) != std::ssize(callers)) {
    for (std::size_t index = 0; index < locks.size(); ++index) locks[index]->name += callers[index];
    for (const Namesakes& rest : clashes_in(locks)) tell_apart(rest, depth + 1, symbols);
  } else if (!callers[0].empty()) {
    tell_apart(locks, depth + 1, symbols);
  } else {
    for (ContendedLock* lock : locks) lock->name += " at " + symbols.locate(lock->place);
    for (const Namesakes& rest : clashes_in(locks)) {
      for (std::size_t index = 0; index < rest.size(); ++index) rest[index]->name += format(" [%zu]", index + 1);
    }
  }
}

std::string name_of(const ContendedLock& lock, Symbols& symbols) {
  if (lock.is_object && lock.place.bits == 0) return "(further heap locks)";
  const record::Place place = lock.is_object ? lock.place : record::Place{};
  if (lock.is_lock || !symbols.variable(place).empty()) return symbols.name_lock(place, lock.heaviest_waiter());
  const Frame* site = symbols.call_site(lock.heaviest_waiter());
  return (place.module() != 0 ? symbols.locate(place) : lock.kind_name()) +
         (site != nullptr ? " in " + site->describe() : "");
}

}  // namespace

void name_locks(std::vector<ContendedLock>& locks, Symbols& symbols) {
  Namesakes all;
  for (ContendedLock& lock : locks) {
    lock.name = name_of(lock, symbols);
    all.push_back(&lock);
  }
  for (const Namesakes& namesakes : clashes_in(all)) tell_apart(namesakes, 0, symbols);
  for (ContendedLock& lock : locks) {
    if (!lock.is_object || lock.instances.size() == 1) continue;
    lock.name += " (" + counted(lock.instances.size(), lock.is_lock ? "lock" : lock.kind_name()) + ")";
  }
}

}  // namespace lock2::cli
