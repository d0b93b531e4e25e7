#include "lib/mutex.hpp"

#include "lib/await.hpp"
#include "lib/core/lock.hpp"
#include "lib/core/unlock.hpp"

static_assert(sizeof(lock2_mutex_t) <= 16);

namespace lock2::internal {
namespace {

LOCK2_NOINLINE void release_to_waiters(Word& word, bool is_checkpoint) {
  Release release(word);
  const std::uint32_t holder = release.wake_successor(is_checkpoint);
  State::update(word, [&](State seen) { return release.waking_readers(seen).held_by(holder).without(kAsked); });
  release.finish(/*has_readers=*/false);
}

inline void release_mutex(Word& word) {
  unlock2(word, /*has_readers=*/false, [&word](bool is_checkpoint) { release_to_waiters(word, is_checkpoint); });
}

LOCK2_NOINLINE void release_awaited(Word& word) {
  const void* awaiter = choose_awaiter(word);
  release_mutex(word);
  if (awaiter != nullptr) unpark(awaiter, kAll);
}

}  // namespace

int lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline) {
  return lock2(MutexGate(mutex), waiter, deadline);
}

}  // namespace lock2::internal

void lock2_mutex_lock_slow(lock2_mutex_t* mutex) { lock2::internal::lock_slow(*mutex, nullptr, {}); }

bool lock2_mutex_trylock_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  MutexGate gate(*mutex);
  return try_take(gate, Rank::kAny);
}

int lock2_mutex_wait_slow(lock2_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                          const timespec* deadline) {
  return lock2::internal::lock_slow(*mutex, waiter, {clock, deadline});
}

void lock2_mutex_unlock_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  Word& word = mutex->word;
  // An unlocked mutex has nothing to release.
  if (lock2_word_holder(&word) != kLocked) return;
  if (LOCK2_UNLIKELY((load<kRelaxed>(word.flags) & kAwaited) != 0)) return release_awaited(word);
  release_mutex(word);
}
