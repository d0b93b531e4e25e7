#include "lib/thread_slot.hpp"

namespace lock2::internal {

constinit std::array<ThreadSlot, std::size_t{1} << kThreadSlotBits> thread_slots;

}  // namespace lock2::internal
