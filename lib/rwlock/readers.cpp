#include "lib/rwlock/readers.hpp"

namespace lock2::internal {

std::size_t Reader::find(std::size_t first) {
  constexpr std::size_t kProbes = 16;
  void* self = reinterpret_cast<void*>(lock2_thread_self());
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    const std::size_t index = (first + probe) % commons().readers.size();
    void*& thread = commons().readers[index].thread;
    if (load<kAcquire>(thread) == nullptr) cas<kAcqRel>(thread, nullptr, self);
    if (load<kAcquire>(thread) == self) return index;
  }
  return kNone;
}

// Threads that race to map them leave an untouched mapping behind, once.
void* Reader::map_notes() {
  cas<kAcqRel>(commons().read_notes, nullptr, platform::map_forever(commons().readers.size() * sizeof(ReadNotes)));
  return load<kAcquire>(commons().read_notes);
}

// The count goes up before the slot is used, so a scan that misses the row began before the reader's look at the lock.
std::uint32_t Reader::add_row() const {
  if (index_ == kNone) {
    cas<kSeqCst>(commons_.reader_count, 0, 1);
    return 1;
  }
  const auto row = static_cast<std::uint32_t>((add<kSeqCst>(commons_.reader_count, 1) - 1) % Commons::kRows + 1);
  store<kRelaxed>(commons_.readers[index_].row, row);
  return row;
}

}  // namespace lock2::internal
