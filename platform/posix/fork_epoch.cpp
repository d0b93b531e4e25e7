// On Linux the epoch lives on a page that the kernel zeroes in a forked child. An atfork handler alone would not do:
// earlier handlers may unlock before it runs, and _Fork runs none. The one here is for kernels without MADV_WIPEONFORK.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "platform/posix/posix.hpp"

namespace lock2::platform {

#ifdef __linux__

namespace {

// The page lies in zero-initialised data, so it is anonymous memory and goes away with an unloaded plugin.
#if defined(__x86_64__) || defined(__i386__)
constexpr std::size_t kLargestPage = 4096;
alignas(kLargestPage) std::atomic<std::uint32_t> epoch_page[kLargestPage / sizeof(std::uint32_t)];

std::atomic<std::uint32_t>& epoch_word() { return epoch_page[0]; }
#else
// A loader aligns data to the running kernel's pages at most.
constexpr std::size_t kLargestPage = std::size_t{64} * 1024;
std::atomic<std::uint32_t> epoch_pages[2 * kLargestPage / sizeof(std::uint32_t)];

std::atomic<std::uint32_t>& epoch_word() {
  const std::uintptr_t gap = (0 - reinterpret_cast<std::uintptr_t>(epoch_pages)) % kLargestPage;
  return epoch_pages[gap / sizeof(std::uint32_t)];
}
#endif

std::atomic<bool> epoch_prepared;

[[gnu::cold, gnu::noinline]] std::uint32_t begin_epoch() {
  prepare_fork_epoch();
  const std::uint32_t fresh = new_epoch();
  std::uint32_t earlier = 0;
  return epoch_word().compare_exchange_strong(earlier, fresh, std::memory_order_relaxed) ? fresh : earlier;
}

[[gnu::constructor(101)]] void watch_forks() {
  prepare_fork_epoch();
  static std::atomic<std::uint32_t> parents_epoch;
  pthread_atfork([] { parents_epoch.store(fork_epoch()); }, nullptr,
                 [] {
                   // If the kernel has wiped it, an earlier handler may have begun the child's epoch already.
                   std::uint32_t inherited = parents_epoch.load();
                   epoch_word().compare_exchange_strong(inherited, 0);
                 });
}

}  // namespace

void prepare_fork_epoch() {
  if (epoch_prepared.load(std::memory_order_acquire)) return;
#ifdef MADV_WIPEONFORK
  const KeepErrno keep_errno;
  madvise(&epoch_word(), kLargestPage, MADV_WIPEONFORK);
#endif
  epoch_prepared.store(true, std::memory_order_release);
}

std::uint32_t fork_epoch() {
  const std::uint32_t epoch = epoch_word().load(std::memory_order_relaxed);
  return epoch != 0 ? epoch : begin_epoch();
}

#else

// Other systems have no such page, so this asks for the process id every time.
std::uint32_t fork_epoch() { return new_epoch(); }

#endif

}  // namespace lock2::platform
