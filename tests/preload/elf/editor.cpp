// What an edit of a library's symbols does to the protection of its pages.
#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "child.h"
#include "lib/preload/elf_editor.hpp"
#include "tests/cpp/cases.hpp"

namespace {

using lock2::preload::ElfEditor;
using lock2::preload::LoadedObject;

const link_map& load(const char* path) {
  link_map* map = nullptr;
  CHECK(dlinfo(dlopen(path, RTLD_NOW), RTLD_DI_LINKMAP, &map) == 0);
  return *map;
}

const link_map& edited = load(getenv("EDITED"));
const LoadedObject object(edited);
const LoadedObject libc(load("libc.so.6"));

// As in /proc/self/maps.
std::string protection_at(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string protection;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> protection;
    if (begin <= address && address < end) return protection;
  }
  return "unmapped";
}

bool is_writable(const void* pointer) { return protection_at(pointer)[1] == 'w'; }

TEST(only_the_pages_of_the_symbols_are_ever_writable) {
  const void* symbols = object.symbols().data();
  const void* code = static_cast<char*>(object.find("far_from_symbols")) + 130'000;
  const std::string before = protection_at(symbols);
  assert_true(!is_writable(symbols) && before == protection_at(code));
  assert_true(ElfEditor(edited, libc).edit_symbols([&] { CHECK(is_writable(symbols) && !is_writable(code)); }));
  assert_true(protection_at(symbols) == before);
}

#ifdef __aarch64__
// BTI faults a call that misses the landing pad at the start of a function.
bool is_guarded() {
  const auto call_past_pad = [](void*) {
    reinterpret_cast<int (*)()>(static_cast<char*>(object.find("near_symbols")) + 4)();
  };
  return run_child(fork, call_past_pad, nullptr).signal == SIGILL;
}

TEST(code_beside_the_symbols_keeps_its_branch_protection) {
  if ((getauxval(AT_HWCAP2) & HWCAP2_BTI) == 0) skip();
  assert_true(is_guarded());
  assert_true(ElfEditor(edited, libc).edit_symbols([] {}));
  assert_true(is_guarded());
}
#endif

}  // namespace

int main() {
  const CMUnitTest tests[] = {
#ifdef __aarch64__
      CPP_CASE(code_beside_the_symbols_keeps_its_branch_protection),
#endif
      CPP_CASE(only_the_pages_of_the_symbols_are_ever_writable),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
