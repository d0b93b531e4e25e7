// Data together with its lock, which hands it out only while that is held.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/mutex.hpp>
#include <lock2/shared_mutex.hpp>
#include <type_traits>
#include <utility>

namespace lock2 {
namespace detail {

// A lambda would give an empty predicate a byte and padding, and so make equal waiters differ.
template <class Predicate, class T>
struct bound_predicate {
  bool operator()() const { return static_cast<bool>(ready(*data)); }

#if __has_cpp_attribute(no_unique_address)
  [[no_unique_address]]
#endif
  Predicate ready;
  const T* data;
};

}  // namespace detail

// Points to guarded data, and holds its lock. It is empty after a failed try, a move, or unlock().
template <class T, class Lock>
class [[nodiscard]] locked {
 public:
  locked(T& data, Lock held) noexcept LOCK2_UNCHECKED : data_(std::addressof(data)), held_(std::move(held)) {}

  explicit operator bool() const noexcept { return held_.owns_lock(); }

  // These two abort with a message if it is empty.
  T& operator*() const noexcept { return *operator->(); }
  T* operator->() const noexcept {
    if (LOCK2_UNLIKELY(!held_.owns_lock())) lock2_fatal("use of guarded data without its lock");
    return data_;
  }

  void unlock() LOCK2_UNCHECKED { held_.unlock(); }

  // As mutex::await, for a predicate that takes the data.
  template <class Predicate>
  void await(Predicate ready) LOCK2_UNCHECKED {
    held_.mutex()->await(detail::bound_predicate<Predicate, T>{std::move(ready), operator->()});
  }

  // For a condition variable.
  Lock& as_lock() noexcept { return held_; }

 private:
  T* data_;
  Lock held_;
};

// Each member needs only what it calls of Mutex. Through a const reference, the data is const.
template <class T, class Mutex = mutex>
class guarded {
  template <class Data>
  using exclusive = locked<Data, std::unique_lock<Mutex>>;
  using shared = locked<const T, std::shared_lock<Mutex>>;

 public:
  constexpr guarded() : data_() {}
  constexpr explicit guarded(T data) : data_(std::move(data)) {}
  template <class... Arguments>
  constexpr explicit guarded(std::in_place_t, Arguments&&... arguments)
      : data_(std::forward<Arguments>(arguments)...) {}
  guarded(const guarded&) = delete;
  guarded& operator=(const guarded&) = delete;

  // With no argument they wait. Otherwise it is try_to_lock, a duration or a time, and the result may be empty.
  template <class... Limit>
  exclusive<T> lock(const Limit&... limit) LOCK2_UNCHECKED {
    return {data_, std::unique_lock<Mutex>(mutex_, limit...)};
  }

  template <class... Limit>
  exclusive<const T> lock(const Limit&... limit) const LOCK2_UNCHECKED {
    return {data_, std::unique_lock<Mutex>(mutex_, limit...)};
  }

  template <class... Limit>
  shared lock_shared(const Limit&... limit) const LOCK2_UNCHECKED {
    return {data_, std::shared_lock<Mutex>(mutex_, limit...)};
  }

  // As mutex::lock_when, for a predicate that takes the data.
  template <class Predicate>
  exclusive<T> lock_when(Predicate ready) {
    exclusive<T> held = lock();
    held.await(std::move(ready));
    return held;
  }

  // These two call `function(data)` on this thread, under the lock, and return a copy of what it returns.
  template <class Function>
  auto with_lock(Function&& function) {
    return std::forward<Function>(function)(*lock());
  }

  template <class Function>
  auto with_lock_shared(Function&& function) const {
    return std::forward<Function>(function)(*lock_shared());
  }

  // The same through mutex::run, so perhaps on another thread.
  template <class Function>
  auto run(Function function) {
    return mutex_.run([function = std::move(function), this]() mutable { return function(data_); });
  }

 private:
  mutable Mutex mutex_;
  T data_;
};

template <class T>
using shared_guarded = guarded<T, shared_mutex>;

}  // namespace lock2

#endif
