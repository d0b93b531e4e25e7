#pragma once

#include <dlfcn.h>

#include <atomic>

namespace lock2::record {

// The function that one of this library's stands in front of. A child of vfork and a signal handler may not call
// dlsym, so each is looked up at load, unless it is needed sooner.
template <class Function>
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  Function* get() {
    if (found_.load(std::memory_order_relaxed) == nullptr) {
      found_.store(reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_)), std::memory_order_relaxed);
    }
    return found_.load(std::memory_order_relaxed);
  }

  template <class... Arguments>
  auto operator()(Arguments... arguments) {
    return get()(arguments...);
  }

 private:
  const char* name_;
  std::atomic<Function*> found_{nullptr};
};

}  // namespace lock2::record

// Defines next_NAME, with the given type of function.
#define LOCK2_NEXT(name, ...)                                    \
  constinit lock2::record::Next<__VA_ARGS__> next_##name(#name); \
  [[gnu::constructor]] void find_##name() { next_##name.get(); }
