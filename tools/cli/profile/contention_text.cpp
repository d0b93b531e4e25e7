#include <algorithm>

#include "tools/cli/profile/contention.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

std::string time_of(record::Nanos nanos) { return duration(static_cast<double>(nanos)); }

double percent(record::Nanos part, record::Nanos whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string share(record::Nanos part, const ContendedLock& lock) {
  return format("  %3.0f%% %8s  ", percent(part, lock.waits.total), time_of(part).c_str());
}

using Totals = std::map<std::string, record::Nanos>;

std::vector<std::pair<std::string, record::Nanos>> largest_first(const Totals& totals) {
  std::vector<std::pair<std::string, record::Nanos>> list(totals.begin(), totals.end());
  std::stable_sort(list.begin(), list.end(),
                   [](const auto& left, const auto& right) { return left.second > right.second; });
  return list;
}

// Sums by innermost function. No single stack stands out at an allocator's lock, but they all end in a few functions.
std::string summarise(const Totals& by_function, const ContendedLock& lock) {
  constexpr unsigned kFunctions = 3;
  constexpr double kLeastPercent = 10;
  std::string text;
  unsigned named = 0;
  for (const auto& [function, total] : largest_first(by_function)) {
    if (named == kFunctions || percent(total, lock.waits.total) < kLeastPercent) break;
    text +=
        format("%s %s %.0f%%", named++ == 0 ? ":" : ",", printable(function).c_str(), percent(total, lock.waits.total));
  }
  return text;
}

// Stacks that differ only beyond the depth shown count as one.
std::string list_stacks(const ContendedLock& lock, const TallyByStack& tallies, const std::string& role,
                        Symbols& symbols, const ProfileOptions& options) {
  constexpr unsigned kIndent = 19;
  Totals by_text;
  std::map<std::string, std::string> functions;
  for (const auto& [stack, tally] : tallies) {
    const std::string lines = symbols.describe(stack, options.depth, kIndent);
    by_text[lines] += tally.total;
    const Frame* site = symbols.call_site(stack);
    functions[lines] = site != nullptr ? site->name() : "(no stack)";
  }

  std::string text;
  std::size_t shown = 0;
  record::Nanos rest = 0;
  Totals rest_by_function;
  for (const auto& [lines, total] : largest_first(by_text)) {
    if (shown < options.stacks) {
      ++shown;
      text.append(share(total, lock)).append(role).append("\n").append(lines);
    } else {
      rest += total;
      rest_by_function[functions[lines]] += total;
    }
  }
  if (rest == 0) return text;
  return text + share(rest, lock) + role + " " + counted(by_text.size() - shown, "other stack") +
         summarise(rest_by_function, lock) + "\n";
}

std::string details(const ContendedLock& lock, Symbols& symbols, const ProfileOptions& options) {
  std::string text;
  if (lock.unfinished_waits != 0)
    text += "  " + counted(lock.unfinished_waits, "thread") + " still waiting at the end\n";
  text += list_stacks(lock, lock.holders, "held by", symbols, options);
  if (percent(lock.unblamed(), lock.waits.total) >= 1) {
    text += share(lock.unblamed(), lock) + "holder unknown (brief waits, time to wake up, or no unlock came)\n";
  }
  return text + list_stacks(lock, lock.waiters, "waited in", symbols, options);
}

std::string list_locks(const std::vector<ContendedLock>& locks, Symbols& symbols, const ProfileOptions& options) {
  record::Nanos all = 0;
  for (const ContendedLock& lock : locks) all += lock.waits.total;

  std::string table = format("\n%3s %10s %6s %12s %9s  %s\n", "#", "total wait", "share", "waits", "longest", "lock");
  std::string stacks;
  const std::size_t shown = std::min<std::size_t>(locks.size(), options.locks);
  for (std::size_t index = 0; index < shown; ++index) {
    const ContendedLock& lock = locks[index];
    const std::string& name = lock.name;
    const double its_share = percent(lock.waits.total, all);
    table += format("%3zu %10s %5.1f%% %12s %9s  %s\n", index + 1, time_of(lock.waits.total).c_str(), its_share,
                    grouped(lock.waits.count).c_str(), time_of(lock.waits.longest).c_str(), name.c_str());
    if (options.stacks == 0 || (index != 0 && its_share < 1)) continue;
    stacks += format("\n#%zu %s\n", index + 1, name.c_str()) + details(lock, symbols, options);
  }
  if (shown < locks.size()) table += "    and " + grouped(locks.size() - shown) + " more; see --locks\n";
  return "Threads waited " + time_of(all) + " in all.\n" + table + stacks;
}

}  // namespace

std::string to_text(const Profile& profile, Symbols& symbols, const ProfileOptions& options) {
  std::string text =
      "lock2 profile: " + profile.subject.description + " after " + time_of(profile.end - profile.start) + ".\n";
  if (!profile.locks.empty()) {
    text += list_locks(profile.locks, symbols, options);
  } else if (profile.gaps.empty() && profile.left_out.count == 0) {
    text += "No thread had to wait for a mutex or rwlock.\n";
  } else {
    text += "There is no wait to show, but this is not the whole picture.\n";
  }
  const std::string remarks = as_lines(profile.gaps) + as_lines(profile.notes);
  return remarks.empty() ? text : text + "\n" + remarks;
}

}  // namespace lock2::cli
