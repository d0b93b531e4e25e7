#include "tools/cli/profile/libraries.hpp"

#include <algorithm>

#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<const char*> prefixes) {
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return text.starts_with(prefix); });
}

bool is_in_glib(const Frame& frame) { return frame.module.starts_with("libglib-2"); }

}  // namespace

FutexUse use_of_futex(const record::Stack* stack, Symbols& symbols) {
  constexpr std::uint32_t kLongestWayDown = 8;
  if (stack == nullptr || stack->depth == 0) return FutexUse::kUnknown;
  // GLib's mutex sleeps in a function that stripping leaves with no name. Its condition sleeps in an exported one.
  const Frame& caller = symbols.frames_at(stack->calls[0]).back();
  if (is_in_glib(caller)) return contains(caller.name(), "g_cond_") ? FutexUse::kUnknown : FutexUse::kLockWord;

  std::string names;
  for (const record::Place call : std::span(stack->calls.data(), std::min(stack->depth, kLongestWayDown))) {
    if (symbols.module_name(call).starts_with("libc.so")) break;  // Its debug information is slow to read.
    for (const Frame& frame : symbols.frames_at(call)) {
      const std::string& name = frame.source.function;
      if (contains(name, "std::sys::") && name.ends_with("_contended")) return FutexUse::kLockWord;  // Rust's.
      names += name + " ";
    }
  }
  const bool is_abseil_s =
      contains(names, "Mutex::LockSlow") && !contains_any(names, {"Mutex::Await", "Mutex::LockWhen"});
  return is_abseil_s ? FutexUse::kThreadWord : FutexUse::kUnknown;
}

bool is_waiting_layer(const Frame& frame) {
  std::string_view name = frame.source.function;
  if (name.starts_with('<')) name.remove_prefix(1);  // Rust's <Type>::method.
  if (is_in_glib(frame)) return name.empty() || starts_with_any(name, {"g_mutex_", "g_cond_"});
  const bool is_abseil_s = starts_with_any(name, {"absl::", "AbslInternal"}) || frame.module.starts_with("libabsl_");
  const bool is_rust_s =
      starts_with_any(name, {"std::sync::", "std::sys::sync::", "std::sys::pal::", "std::thread::local::",
                             "std::thread::scoped::", "core::ptr::drop_in_place"});
  if (is_abseil_s || is_rust_s) return true;
  const bool is_standard =
      name.starts_with("std::") || contains_any(frame.source.file, {"/include/c++/", "/bits/gthr"});
  return is_standard && (contains(frame.source.file, "/atomic_") ||
                         contains_any(name, {"wait", "futex", "future", "yield", "join", "acquire", "park"}));
}

}  // namespace lock2::cli
