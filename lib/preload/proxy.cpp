#include "lib/preload/proxy.hpp"

#include "lib/preload/libc.hpp"
#include "lib/retry.hpp"

namespace lock2::preload::proxy {
namespace {

using internal::kAcquire;

struct Proxy {
  pthread_mutex_t mutex;
  std::uint32_t waiters;  // Atomic. Spares the signals of a program that has no such pairing.
};

// A forked child may inherit it locked, so each epoch's first user resets it.
Proxy& current() {
  static constinit Proxy proxy{};
  static constinit std::uint32_t stamp = 0;
  const std::uint32_t ready = 2 * platform::fork_epoch();
  const std::uint32_t resetting = ready + 1;
  for (std::uint32_t seen = load<kAcquire>(stamp); seen != ready; seen = load<kAcquire>(stamp)) {
    if (seen != resetting && internal::cas<kAcquire>(stamp, seen, resetting)) {
      proxy = {};
      store<internal::kRelease>(stamp, ready);
    }
    internal::retry_until([&] { return load<kAcquire>(stamp) != resetting; });
  }
  return proxy;
}

}  // namespace

pthread_mutex_t* enter() {
  Proxy& proxy = current();
  libc.pthread_mutex_lock(&proxy.mutex);
  internal::add<kRelaxed>(proxy.waiters, 1);
  return &proxy.mutex;
}

void leave() {
  Proxy& proxy = current();
  internal::add<kRelaxed>(proxy.waiters, ~0U);
  libc.pthread_mutex_unlock(&proxy.mutex);
}

void pass_through() {
  Proxy& proxy = current();
  if (load<kRelaxed>(proxy.waiters) == 0) return;
  libc.pthread_mutex_lock(&proxy.mutex);
  libc.pthread_mutex_unlock(&proxy.mutex);
}

}  // namespace lock2::preload::proxy
