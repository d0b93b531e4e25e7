#include "lib/park/commons.hpp"

#ifdef _WIN32
const std::uint32_t* lock2_alerts_slow() { return lock2::internal::commons().alerts.data(); }
#else
constinit const std::uint32_t* lock2_alerts = nullptr;
#endif

namespace lock2::internal {

constinit Hint<Commons*> known_commons;

namespace {

// At load, because looking for the other copies takes the loader's lock.
struct FindCommons {
  FindCommons() noexcept { commons(); }
};

#if defined(__GNUC__) && !defined(__APPLE__)
[[gnu::init_priority(101)]]
#endif
const FindCommons find_at_load;

}  // namespace

Commons& find_commons() {
  const std::uint32_t format = Commons::kFormat << 8 | static_cast<std::uint32_t>(platform::parker());
  auto* found = static_cast<Commons*>(platform::share_with_copies(sizeof(Commons), format));
  if (found == nullptr) lock2_fatal("could not map the memory that all locks share");
  known_commons.set(found);
#ifndef _WIN32
  lock2_alerts = found->alerts.data();
#endif
  return *found;
}

}  // namespace lock2::internal
