#include "tools/cli/shared/suppressions.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <fstream>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

constexpr std::size_t kLargestFile = 1U << 20;
constexpr const char* kForms = R"("function: NAME", "module: NAME" or "lock: NAME")";

// Editors and web pages leave the last two: a no-break space and a byte order mark.
std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\u00a0", "\ufeff"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

// A name may have a # of its own, as in {lambda#1}, but not after a space.
std::string_view without_comment(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#') ? "" : trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

// Only * is special, since names are full of the others: operator[], Table<4>.
bool matches(const std::string& pattern, const std::string& name) {
  std::string escaped;
  for (const char letter : pattern) escaped += (contains("?[\\", {&letter, 1}) ? "\\" : "") + std::string(1, letter);
  return !name.empty() && fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

std::string before(const std::string& text, const char* mark) { return text.substr(0, text.find(mark)); }

// Reports leave unnamed namespaces out.
std::string without_unnamed_namespaces(std::string name) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kUnnamed, at)) != std::string::npos;) name.erase(at, kUnnamed.size());
  return name;
}

// GCC's symbols have "{lambda#1}", and Clang's "$_0".
std::string with_unnumbered_lambdas(std::string name) {
  for (const std::string_view start : {"{lambda#", "$_"}) {
    for (std::size_t at = 0; (at = name.find(start, at)) != std::string::npos;) {
      name.replace(at, name.find_first_not_of("0123456789}", at + start.size()) - at, kInlinedLambda);
    }
  }
  return name;
}

// A rule may be copied from a debugger or the source, and is to match whether the function was inlined or not.
bool matches_function(std::string pattern, std::string name) {
  pattern = without_unnamed_namespaces(pattern);
  std::string brief = pattern.find_first_of("(<[") != std::string::npos ? short_name(pattern) : "";
  if (contains(pattern, kInlinedLambda) || contains(name, kInlinedLambda)) {
    for (std::string* text : {&pattern, &brief, &name}) *text = with_unnumbered_lambdas(*text);
  }
  return matches(pattern, name) || brief == name;
}

}  // namespace

Suppressions::Suppressions(const ReportOptions& options) {
  for (const std::string& path : options.suppressions) read(path);
  for (const std::string& rule : options.ignored) {
    const std::size_t colon = rule.find(':');
    const bool is_bare_name = colon == std::string::npos || rule[colon + 1] == ':' || contains(rule, " taken in ");
    add((is_bare_name && !trimmed(rule).starts_with("lock:") ? "lock: " : "") + rule, "--ignore");
  }
}

void Suppressions::read(const std::string& path) {
  const std::string name = printable(path);
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestFile + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) fail_with_errno("cannot read " + name);
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > kLargestFile) throw Failure(name + " is larger than 1 MiB, the limit for suppressions");
  if (text.find('\0') != std::string::npos) throw Failure(name + " is UTF-16 or not text; save it as UTF-8");

  std::size_t number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = without_comment(std::string_view(text).substr(start, end - start));
    ++number;
    if (!line.empty()) add(line, format("%s:%zu", name.c_str(), number));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
}

void Suppressions::add(std::string_view line, const std::string& origin) {
  constexpr std::size_t kQuoted = 80;
  const std::size_t colon = std::min(line.find(':'), line.size());
  const std::string word(trimmed(line.substr(0, colon)));
  std::string pattern(unquoted(trimmed(line.substr(std::min(colon + 1, line.size())))));
  for (const auto& [name, kind] :
       {std::pair{"function", Kind::kFunction}, {"module", Kind::kModule}, {"lock", Kind::kLock}}) {
    if (strcasecmp(word.c_str(), name) != 0 || pattern.empty() || pattern[0] == ':') continue;
    if (kind == Kind::kModule) pattern = record::base_name(pattern);
    rules_.push_back({kind, pattern, origin});
    return;
  }
  throw Failure(format(R"(%s: "%s" is not a rule; write %s)", origin.c_str(),
                       printable(line.substr(0, kQuoted)).c_str(), kForms));
}

// It tries every rule, so that one is not called unused because another came first.
bool Suppressions::any_matches(Kind kind, const std::vector<std::string>& names) {
  bool found = false;
  for (Rule& rule : rules_) {
    if (rule.kind != kind) continue;
    for (const std::string& name : names) {
      if (kind == Kind::kFunction ? matches_function(rule.pattern, name) : matches(rule.pattern, name)) {
        found = rule.is_used = true;
      }
    }
  }
  return found;
}

// libfoo.so.1.2 also goes by libfoo.so.1 and libfoo.so.
bool Suppressions::covers_module(const std::string& name) {
  std::vector<std::string> names = {name};
  while (contains(names.back(), ".so.")) names.push_back(names.back().substr(0, names.back().rfind('.')));
  return any_matches(Kind::kModule, names);
}

bool Suppressions::covers_stack(record::Id stack, Symbols& symbols) {
  const auto [known, is_new] = by_stack_.try_emplace(stack, false);
  if (!is_new) return known->second;
  for (const Frame* frame : symbols.frames(stack)) {
    known->second |= any_matches(Kind::kFunction, {frame->name(), frame->describe()});
    known->second |= covers_module(frame->module);
  }
  return known->second;
}

bool Suppressions::covers(record::Place lock, record::Id stack, Symbols& symbols) {
  if (empty()) return false;
  // A lock on the heap has no name but that of the call that took it.
  const auto [known, is_new] = by_lock_.try_emplace({lock.module() != 0 ? lock.bits : 0, stack}, false);
  if (!is_new) return known->second;
  std::vector<std::string> names = {symbols.name_lock(lock, stack)};
  if (lock.module() != 0) names.insert(names.end(), {before(symbols.variable(lock), "+0x"), symbols.locate(lock)});
  known->second |= any_matches(Kind::kLock, names);
  known->second |= covers_module(symbols.module_name(lock));
  known->second |= covers_stack(stack, symbols);
  return known->second;
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> sentences;
  for (const Rule& rule : rules_) {
    if (!rule.is_used)
      sentences.push_back("Matched nothing: \"" + printable(rule.pattern) + "\" (" + rule.origin + ").");
  }
  return sentences;
}

}  // namespace lock2::cli
