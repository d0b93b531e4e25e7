// A waiter's code that the mutex's holder runs: a predicate or a section. It lies in memory that is never unmapped,
// with a copy of what it has captured, so that the holder reads nothing of a stack that may have vanished.
#pragma once

#include <lock2/await.h>

#include <cerrno>
#include <cstring>

namespace lock2::internal {

template <class Result>
class Closure {
 public:
  // With a `size` of 0 the function gets `argument` itself.
  void set(Result (*function)(void*), void* argument, std::size_t size) {
    function_ = function;
    argument_ = size == 0 ? argument : copy_;
    if (size != 0) std::memcpy(copy_, argument, size);
  }

  // Whether the two are sure to give the same result. Both have to have been set with `size`.
  [[nodiscard]] bool is_same_as(const Closure& other, std::size_t size) const {
    if (function_ != other.function_) return false;
    return size == 0 ? argument_ == other.argument_ : std::memcmp(copy_, other.copy_, size) == 0;
  }

  void copy_back(void* argument, std::size_t size) const {
    if (size != 0) std::memcpy(argument, copy_, size);
  }

  Result operator()() const {
    const KeepsErrno keeps_errno;
    return function_(argument_);
  }

 private:
  struct KeepsErrno {
    ~KeepsErrno() { errno = saved; }
    int saved = errno;
  };

  Result (*function_)(void*);
  void* argument_;
  alignas(16) unsigned char copy_[LOCK2_CLOSURE_BYTES];
};

}  // namespace lock2::internal
