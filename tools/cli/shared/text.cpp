#include "tools/cli/shared/text.hpp"

#include <algorithm>
#include <cctype>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

namespace lock2::cli {

std::string format(const char* pattern, ...) {
  char* text = nullptr;
  va_list arguments;
  va_start(arguments, pattern);
  const int length = vasprintf(&text, pattern, arguments);
  va_end(arguments);
  if (length < 0) throw std::bad_alloc();
  return std::unique_ptr<char, decltype(&std::free)>(text, std::free).get();
}

std::string duration(double nanoseconds) {
  double value = nanoseconds;
  const char* unit = "ns";
  for (const char* larger : {"us", "ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return value < 999.5 ? format("%.3g %s", value, unit) : format("%.0f %s", value, unit);
}

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return grouped(number / 1000) + format(",%03u", static_cast<unsigned>(number % 1000));
}

std::string counted(std::uint64_t number, const std::string& noun) {
  return grouped(number) + " " + noun + (number == 1 ? "" : "s");
}

std::string ranges(std::vector<int> numbers) {
  std::sort(numbers.begin(), numbers.end());
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += (first == 0 ? "" : ", ") + std::to_string(numbers[first]);
    if (last != first) text += "-" + std::to_string(numbers[last]);
  }
  return text;
}

std::string as_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

std::vector<std::string> lines_in(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of("\r\n", start), text.size());
    if (end != start) lines.emplace_back(text.substr(start, end - start));
  }
  return lines;
}

std::string short_name(std::string_view function) {
  std::string name;
  std::size_t start = 0;  // Of the last word, unless that is part of an operator's name.
  unsigned depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    const std::string_view rest = function.substr(at);
    if (depth == 0 && name.ends_with("operator")) {
      const std::size_t length = rest.starts_with("()") ? 2 : std::min(rest.find_first_not_of("<>=-"), rest.size());
      name += rest.substr(0, length);
      if (length != 0) {
        at += length - 1;
        continue;
      }
    }
    if (rest[0] == '<' || rest[0] == '(') {
      ++depth;
    } else if (depth != 0) {
      depth -= rest[0] == '>' || rest[0] == ')' ? 1 : 0;
    } else if (rest.starts_with("[abi:")) {
      at += std::min(rest.find(']'), rest.size());
    } else if (rest.starts_with(" const")) {
      at += std::strlen("const");
    } else if (rest.starts_with("::") && (name.size() == start || name.ends_with("::"))) {
      ++at;  // It followed "(anonymous namespace)".
    } else if (rest.starts_with(" [clone") || rest.starts_with(" &")) {
      break;
    } else {
      name += rest[0];
      if (rest[0] == ' ' && name.find("operator") == std::string::npos) start = name.size();
    }
  }
  return start < name.size() ? name.substr(start) : std::string(function);
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  // Terminals also obey U+0080 to U+009F.
  for (std::size_t at = 0; (at = result.find('\xc2', at)) != std::string::npos; ++at) {
    if ((static_cast<unsigned char>(result[at + 1]) & 0xe0) == 0x80) result.replace(at, 2, "?");
  }
  return result;
}

}  // namespace lock2::cli
