// A typed view of a word that threads share, over the same operations as the inline fast paths.
#pragma once

#include <lock2/atomic.h>

#include <cstdint>

namespace lock2::internal {

enum Order : int {
  kRelaxed = LOCK2_RELAXED,
  kAcquire = LOCK2_ACQUIRE,
  kRelease = LOCK2_RELEASE,
  kAcqRel = LOCK2_ACQ_REL,
  kSeqCst = LOCK2_SEQ_CST,
};

template <Order order>
std::uint32_t load(const std::uint32_t& word) {
  return lock2_atomic_load_u32_explicit(&word, order);
}

template <Order order>
std::uint64_t load(const std::uint64_t& word) {
  return lock2_atomic_load_u64_explicit(&word, order);
}

template <Order order>
void* load(void* const& word) {
  return lock2_atomic_load_ptr_explicit(&word, order);
}

template <Order order>
void store(std::uint32_t& word, std::uint32_t value) {
  lock2_atomic_store_u32_explicit(&word, value, order);
}

template <Order order>
void store(std::uint64_t& word, std::uint64_t value) {
  lock2_atomic_store_u64_explicit(&word, value, order);
}

template <Order order>
void store(void*& word, void* value) {
  lock2_atomic_store_ptr_explicit(&word, value, order);
}

template <Order order>
bool cas(std::uint32_t& word, std::uint32_t expected, std::uint32_t value) {
  return lock2_atomic_cas_u32_explicit(&word, expected, value, order);
}

template <Order order>
bool cas(std::uint64_t& word, std::uint64_t expected, std::uint64_t value) {
  return lock2_atomic_cas_u64_explicit(&word, expected, value, order);
}

template <Order order>
bool cas(void*& word, void* expected, void* value) {
  return lock2_atomic_cas_ptr_explicit(&word, expected, value, order);
}

// Returns the new value.
template <Order order>
std::uint32_t add(std::uint32_t& word, std::uint32_t delta) {
  return lock2_atomic_add_u32_explicit(&word, delta, order);
}

// Replaces the value with `change` of it, in one step. Returns the old value.
template <Order order, class Change>
std::uint32_t update(std::uint32_t& word, Change change) {
  for (std::uint32_t seen = load<kRelaxed>(word);;) {
    const std::uint32_t found = lock2_atomic_compare_exchange_u32_explicit(&word, seen, change(seen), order);
    if (found == seen) return seen;
    seen = found;
  }
}

}  // namespace lock2::internal
