#include "sim/arena.hpp"

#include <link.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <sstream>
#include <vector>

#include "sim/sim.hpp"

namespace sim {
namespace {

constexpr std::uintptr_t kHeap = kStacks + kMaxThreads * kStackBytes;
constexpr std::size_t kHeapBytes = std::size_t{64} << 20;

struct Allocation {
  std::uintptr_t start;
  std::size_t bytes;
  const char* name;
};

std::vector<Allocation> allocations;

std::uintptr_t heap_top() { return allocations.empty() ? kHeap : allocations.back().start + allocations.back().bytes; }

// The library is a shared object for this alone: its writable segment is all of its globals, whatever they are.
std::span<char> find_library_globals() {
  std::span<char> globals;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        if (std::strstr(object->dlpi_name, "liblock2_") == nullptr) return 0;
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_GNU_RELRO) start = segment.p_vaddr + segment.p_memsz;
          if (segment.p_type == PT_LOAD) end = segment.p_vaddr + segment.p_memsz;
        }
        *static_cast<std::span<char>*>(result) = {reinterpret_cast<char*>(object->dlpi_addr + start), end - start};
        return 1;
      },
      &globals);
  return globals;
}

std::span<char> library_globals;

std::vector<char> map_arena_and_copy_globals() {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  library_globals = find_library_globals();
  if (mmap(stack_of(0), kHeap + kHeapBytes - kStacks, PROT_READ | PROT_WRITE, flags, -1, 0) != stack_of(0) ||
      library_globals.empty()) {
    std::fputs("cannot map the simulated memory, or find the library's globals\n", stderr);
    std::exit(2);
  }
  return {library_globals.begin(), library_globals.end()};
}

}  // namespace

void reset_arena() {
  static const std::vector<char> as_loaded = map_arena_and_copy_globals();
  std::memcpy(library_globals.data(), as_loaded.data(), as_loaded.size());
  allocations.clear();
}

void* allocate(std::size_t bytes, std::size_t alignment, const char* name) {
  const std::uintptr_t start = (heap_top() + alignment - 1) / alignment * alignment;
  check(start + bytes <= kHeap + kHeapBytes, "the simulated heap is full");
  allocations.push_back({start, bytes, name});
  return std::memset(reinterpret_cast<void*>(start), 0, bytes);
}

std::string describe(std::uint64_t value) {
  std::ostringstream text;
  const auto names = [&](std::uintptr_t start, std::size_t bytes, const std::string& name) {
    if (value - start >= bytes) return false;
    text << name << '+' << value - start;
    return true;
  };
  for (const Allocation& allocation : allocations) {
    if (names(allocation.start, allocation.bytes, allocation.name)) return text.str();
  }
  const unsigned owner = stack_owner(reinterpret_cast<void*>(value));
  if (owner != kMaxThreads) {
    names(reinterpret_cast<std::uintptr_t>(stack_of(owner)), kStackBytes, "stack" + std::to_string(owner));
  } else if (!names(reinterpret_cast<std::uintptr_t>(library_globals.data()), library_globals.size(), "globals")) {
    text << std::showbase << std::hex << value;
  }
  return text.str();
}

}  // namespace sim
