#include "lib/reader_slots.hpp"

namespace lock2::internal {
namespace {

// Threads that race to map it leave an untouched mapping behind, once.
constinit void* own_table = nullptr;

}  // namespace

bool ReaderSlots::attach(lock2_rwlock_t& rwlock) {
  if (load<kRelaxed>(rwlock.slots) != nullptr) return true;
  if (load<kAcquire>(own_table) == nullptr) cas<kAcqRel>(own_table, nullptr, platform::map_forever(kTableBytes));
  void* table = load<kAcquire>(own_table);
  if (table == nullptr) return false;
  // An earlier lock at this address may have been overwritten or freed while it was held.
  const ReaderSlots slots(rwlock, table);
  for (std::size_t index = 0; index < kRows; ++index) {
    if (load<kRelaxed>(slots.row(index)) == &rwlock) store<kRelaxed>(slots.row(index), nullptr);
  }
  store<kRelease>(rwlock.slots, negate(table));
  return true;
}

}  // namespace lock2::internal
