#include "tools/cli/shared/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "tools/cli/shared/text.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty would declare it otherwise than glibc does for C++.
#include <libiberty/demangle.h>

namespace lock2::cli {
namespace {

std::optional<std::string> adopt(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  return owned ? std::optional<std::string>(text) : std::nullopt;
}

std::string without_version(const std::string& symbol) { return symbol.substr(0, symbol.find('@')); }

// Rust's older symbols are also valid C++ ones, so this comes first.
std::optional<std::string> from_rust(const std::string& symbol) {
  return adopt(rust_demangle(symbol.substr(0, symbol.find(".llvm.")).c_str(), DMGL_NO_OPTS));
}

std::string from_cpp(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;  // A variable called "m" would come out as "unsigned long".
  return adopt(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)).value_or(symbol);
}

}  // namespace

std::string demangled(const std::string& symbol) {
  const std::string bare = without_version(symbol);
  const std::optional<std::string> rust = from_rust(bare);
  return rust ? *rust : from_cpp(bare);
}

std::string function_name(const std::string& symbol) {
  const std::string bare = without_version(symbol);
  const std::optional<std::string> rust = from_rust(bare);
  return rust ? *rust : short_name(from_cpp(bare));
}

}  // namespace lock2::cli
