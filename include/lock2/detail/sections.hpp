// From C++ callables to the predicates and sections of the C API. Not part of the API.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/await.h>
#include <lock2/combine.h>

#include <exception>
#include <mutex>  // For std::addressof, which its guards use. <memory> is slow to compile.
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define LOCK2_HAS_EXCEPTIONS 1
#else
#define LOCK2_HAS_EXCEPTIONS 0
#endif

#ifdef __has_builtin
#if __has_builtin(__builtin_clear_padding)
#define LOCK2_CLEARS_PADDING 1
#endif
#endif
#ifndef LOCK2_CLEARS_PADDING
#define LOCK2_CLEARS_PADDING 0
#endif

namespace lock2::detail {

// Whether the library can keep a copy of a T, with `spare` bytes left.
template <class T, std::size_t spare = 0>
inline constexpr bool is_copied = std::is_trivially_copy_constructible_v<T>&& std::is_trivially_destructible_v<T> &&
                                  alignof(T) <= 16 && sizeof(T) + spare <= LOCK2_CLOSURE_BYTES;

// One that throws counts as true. Its waiter then calls it, and gets the exception itself.
template <class Predicate>
bool test_predicate(void* ready) noexcept {
#if LOCK2_HAS_EXCEPTIONS
  try {
    return static_cast<bool>((*static_cast<Predicate*>(ready))());
  } catch (...) {
    return true;
  }
#else
  return static_cast<bool>((*static_cast<Predicate*>(ready))());
#endif
}

// An unlock tests only one of the waiters whose predicates have the same bytes, so bytes with no value are made zero.
template <class Predicate>
void clear_unused_bytes([[maybe_unused]] Predicate& ready) noexcept {
  if constexpr (std::is_empty_v<Predicate>) {
    *reinterpret_cast<unsigned char*>(std::addressof(ready)) = 0;
  } else if constexpr (std::is_trivially_copyable_v<Predicate>) {
#if LOCK2_CLEARS_PADDING
    __builtin_clear_padding(std::addressof(ready));
#endif
  }
}

// `ready` has to be a whole object, so that nothing else lies in its padding.
template <class Predicate>
void await_once(lock2_mutex_t* mutex, Predicate& ready, lock2_clock_t clock, const timespec* time) noexcept {
  const std::size_t size = is_copied<Predicate> ? sizeof(Predicate) : 0;
  if constexpr (is_copied<Predicate>) clear_unused_bytes(ready);
  (void)lock2_mutex_await_once(mutex, test_predicate<Predicate>, std::addressof(ready), size, nullptr, clock, time);
}

template <class Predicate, class Deadline>
bool await_by(lock2_mutex_t* mutex, Predicate& ready, const Deadline& deadline) {
  for (bool is_late = false; !ready();) {
    if (is_late) return false;
    const timespec time = deadline.end_of_sleep();
    await_once(mutex, ready, Deadline::clock, &time);
    is_late = deadline.has_passed();
  }
  return true;
}

struct unlocks_on_throw {
  ~unlocks_on_throw() LOCK2_UNCHECKED {
    if (mutex != nullptr) lock2_mutex_unlock(mutex);
  }
  lock2_mutex_t* mutex;
};

// Ends a run however its scope is left.
struct running {
  ~running() { lock2_run_end(mutex); }
  lock2_mutex_t* mutex;
};

// A section as it travels to a holder and back.
template <class Section, class Result>
struct parcel {
  static void open(void* address) noexcept {
    parcel& self = *static_cast<parcel*>(address);
#if LOCK2_HAS_EXCEPTIONS
    try {
      self.call();
    } catch (...) {
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): with no memory for it, there is nobody to tell.
      self.thrown = new std::exception_ptr(std::current_exception());
    }
#else
    self.call();
#endif
  }

  void call() {
    if constexpr (std::is_void_v<Result>) {
      section();
    } else {
      ::new (static_cast<void*>(result)) Result(section());
    }
  }

  Result finish() {
#if LOCK2_HAS_EXCEPTIONS
    if (thrown != nullptr) {
      const std::exception_ptr exception = *thrown;
      delete thrown;
      std::rethrow_exception(exception);
    }
#endif
    if constexpr (!std::is_void_v<Result>) return *std::launder(reinterpret_cast<Result*>(result));
  }

  using stored = std::conditional_t<std::is_void_v<Result>, char, Result>;

  Section section;
  std::exception_ptr* thrown = nullptr;
  alignas(stored) unsigned char result[sizeof(stored)] = {};
};

template <class Section, class Result>
constexpr bool travels() {
  if constexpr (std::is_void_v<Result>) {
    return is_copied<parcel<Section, void>>;
  } else if constexpr (std::is_reference_v<Result>) {
    return false;
  } else {
    return is_copied<Result> && std::is_move_constructible_v<Result> && is_copied<parcel<Section, Result>>;
  }
}

// What cannot be copied stays on the caller's stack, and a section that refers to it travels instead.
template <class Section, class Result = std::invoke_result_t<Section&>>
LOCK2_NOINLINE Result run_contended(lock2_mutex_t* mutex, Section section) {
  if constexpr (travels<Section, Result>()) {
    using parcel = detail::parcel<Section, Result>;
    parcel sent{section};
    if (lock2_run_offer(mutex, parcel::open, &sent, sizeof sent, nullptr, LOCK2_CLOCK_MONOTONIC, nullptr) == 0) {
      return sent.finish();
    }
    const running held{mutex};
    return section();
  } else if constexpr (std::is_void_v<Result>) {
    run_contended(mutex, [&section] { section(); });
  } else if constexpr (std::is_reference_v<Result>) {
    return static_cast<Result>(*run_contended(mutex, [&section] {
      Result result = section();
      return std::addressof(result);
    }));
  } else {
    std::optional<std::remove_cv_t<Result>> result;
    run_contended(mutex, [&section, &result] { result.emplace(section()); });
    return std::move(*result);
  }
}

}  // namespace lock2::detail

#endif
