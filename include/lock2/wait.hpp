// C++20's std::atomic_wait and its notify calls, for C++17 and with timed forms, on wait.h. The atomic has to be 4
// bytes long. Only these notify calls end these waits: the atomic's own notify_one and notify_all do not.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/wait.h>

#include <atomic>
#include <cstring>
#include <lock2/detail/chrono.hpp>

namespace lock2 {
namespace detail {

template <class T>
const uint32_t* word_of(const std::atomic<T>* object) noexcept {
  static_assert(sizeof(T) == 4 && sizeof(std::atomic<T>) == 4 &&
                    (std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>),
                "lock2 waits on atomics of 4 bytes with no padding, such as std::atomic<int> or std::atomic<uint32_t>");
  return reinterpret_cast<const uint32_t*>(object);
}

template <class T>
uint32_t bits_of(T value) noexcept {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <class T, class Deadline>
bool wait_for_change(const std::atomic<T>* object, T old, std::memory_order order, const Deadline& deadline) {
  for (bool is_late = false; bits_of(object->load(order)) == bits_of(old);) {
    if (is_late) return false;
    const timespec time = deadline.end_of_sleep();
    is_late = lock2_wait(word_of(object), bits_of(old), nullptr, Deadline::clock, &time) != 0 && deadline.has_passed();
  }
  return true;
}

}  // namespace detail

// Returns once a load with `order` gives other bits than `old`. A change that is undone before then may go unseen.
template <class T>
void atomic_wait_explicit(const std::atomic<T>* object, typename std::atomic<T>::value_type old,
                          std::memory_order order) noexcept {
  (void)detail::wait_for_change(object, old, order, detail::no_deadline());
}

template <class T>
void atomic_wait(const std::atomic<T>* object, typename std::atomic<T>::value_type old) noexcept {
  lock2::atomic_wait_explicit(object, old, std::memory_order_seq_cst);
}

// These two return whether the value has changed.
template <class T, class Rep, class Period>
bool atomic_wait_for(const std::atomic<T>* object, typename std::atomic<T>::value_type old,
                     const std::chrono::duration<Rep, Period>& timeout,
                     std::memory_order order = std::memory_order_seq_cst) {
  return detail::wait_for_change(object, old, order, detail::timeout_deadline(timeout));
}

template <class T, class Clock, class Duration>
bool atomic_wait_until(const std::atomic<T>* object, typename std::atomic<T>::value_type old,
                       const std::chrono::time_point<Clock, Duration>& time,
                       std::memory_order order = std::memory_order_seq_cst) {
  return detail::wait_for_change(object, old, order, detail::clock_deadline<Clock>(time));
}

// Call one of these after changing the value. They use only the address, so a waiter may have freed the atomic already.
template <class T>
void atomic_notify_one(std::atomic<T>* object) noexcept {
  lock2_wake_one(detail::word_of(object));
}

template <class T>
void atomic_notify_all(std::atomic<T>* object) noexcept {
  lock2_wake_all(detail::word_of(object));
}

}  // namespace lock2

#endif
