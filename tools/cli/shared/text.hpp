// Figures and names as people read them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lock2::cli {

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

// "1.23 ms"
std::string duration(double nanoseconds);

// "1,234,567"
std::string grouped(std::uint64_t number);

// "1 wait", "2 waits"
std::string counted(std::uint64_t number, const std::string& noun);

// "3, 7-9"
std::string ranges(std::vector<int> numbers);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline bool contains_any(std::string_view text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return contains(text, part); });
}

// A demangled function's name without its return type, template arguments and parameters, which can fill a screen.
std::string short_name(std::string_view function);

// Each with a newline.
std::string as_lines(const std::vector<std::string>& lines);

// Those that are not empty. A carriage return ends one too, as in a progress display.
std::vector<std::string> lines_in(std::string_view text);

// With control characters replaced, so that a program's names cannot drive the terminal.
std::string printable(std::string_view text);

}  // namespace lock2::cli
