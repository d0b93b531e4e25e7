// How the copies of the library in one process find each other. Each has a Beacon that points to the shared memory.
// A named section or an ELF note leads the other copies to it, so no symbol has to be exported. The search runs from
// static constructors, which the loader runs one at a time. A copy that finds no other turns to lasting.hpp.
#include <lock2/detail/base.h>

#include <atomic>
#include <cstring>

#include "platform/lasting.hpp"
#include "platform/platform.hpp"

#if defined(_WIN32)
#include "platform/windows/win32.hpp"
// After windows.h.
#include <psapi.h>
#elif defined(__APPLE__)
#include <mach-o/dyld.h>
#include <mach-o/getsect.h>
#elif defined(__ELF__) && __has_include(<link.h>)
#include "platform/elf_note.hpp"
#define LOCK2_HAS_ELF_NOTES
#endif

namespace lock2::platform {

// Its layout never changes, so that any two versions can read each other's.
struct Beacon {
  std::atomic<void*> memory;
  std::uint32_t format;

  [[nodiscard]] void* memory_in(std::uint32_t wanted) const {
    void* found = memory.load(std::memory_order_acquire);
    if (found == nullptr || format == wanted) return found;
    report("another copy of lock2 in this process has another version or way of parking; the two must share no lock");
    return nullptr;
  }
};

#if defined(_WIN32)

#ifdef _MSC_VER
#pragma section(".lock2", read, write)
__declspec(allocate(".lock2")) constinit Beacon beacon{};
#else
[[gnu::section(".lock2"), gnu::used]] constinit Beacon beacon{};
#endif

static void* find_in_module(HMODULE module, std::uint32_t format) {
  auto* base = reinterpret_cast<char*>(module);
  auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const IMAGE_SECTION_HEADER* sections = IMAGE_FIRST_SECTION(headers);
  for (unsigned index = 0; index < headers->FileHeader.NumberOfSections; ++index) {
    if (std::memcmp(sections[index].Name, ".lock2", sizeof ".lock2") != 0) continue;
    return reinterpret_cast<Beacon*>(base + sections[index].VirtualAddress)->memory_in(format);
  }
  return nullptr;
}

static void* find_in_modules(std::uint32_t format) {
  const KeepLastError keep_last_error;
  HMODULE modules[2048];
  DWORD bytes = 0;
  if (!K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes)) return nullptr;
  for (std::size_t index = 0; index < (bytes < sizeof modules ? bytes : sizeof modules) / sizeof(HMODULE); ++index) {
    if (void* memory = find_in_module(modules[index], format)) return memory;
  }
  return nullptr;
}

#elif defined(__APPLE__)

[[gnu::section("__DATA,__lock2"), gnu::used]] constinit Beacon beacon{};

static void* find_in_modules(std::uint32_t format) {
  for (std::uint32_t index = 0; index < _dyld_image_count(); ++index) {
    const auto* image = reinterpret_cast<const mach_header_64*>(_dyld_get_image_header(index));
    unsigned long bytes = 0;
    const void* found = image == nullptr ? nullptr : getsectiondata(image, "__DATA", "__lock2", &bytes);
    if (void* memory = found == nullptr ? nullptr : static_cast<const Beacon*>(found)->memory_in(format)) return memory;
  }
  return nullptr;
}

#elif defined(LOCK2_HAS_ELF_NOTES)

[[gnu::visibility("hidden"), gnu::used]] constinit Beacon beacon asm("lock2_beacon"){};

// A note named "lock2", which holds the distance to the beacon and so needs no relocation.
asm(".pushsection .note.lock2, \"a\", %note\n"
    ".balign 4\n"
    ".long 6, 4, 1\n"
    ".asciz \"lock2\"\n"
    ".balign 4\n"
    ".long lock2_beacon - .\n"
    ".popsection");

static void* find_in_modules(std::uint32_t format) {
  struct Search {
    std::uint32_t format;
    void* memory;
  } search{format, nullptr};
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* argument) {
    Search& state = *static_cast<Search*>(argument);
    const std::int32_t* note = find_beacon_note(*module);
    if (note != nullptr) state.memory = target_of<const Beacon>(*note).memory_in(state.format);
    return state.memory == nullptr ? 0 : 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.memory;
}

#else

// A system that cannot list its modules.
constinit Beacon beacon{};

static void* find_in_modules(std::uint32_t format) { return beacon.memory_in(format); }

#endif

LOCK2_COLD void* share_with_copies(std::size_t bytes, std::uint32_t format) {
  void* memory = find_in_modules(format);
  if (memory == nullptr) memory = find_or_map_lasting(bytes, format);
  beacon.format = format;
  void* earlier = nullptr;
  return beacon.memory.compare_exchange_strong(earlier, memory) ? memory : earlier;
}

}  // namespace lock2::platform
