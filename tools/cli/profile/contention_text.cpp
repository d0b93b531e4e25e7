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
  if (lock.is_lock && percent(lock.unblamed(), lock.waits.total) >= 1) {
    text += share(lock.unblamed(), lock) + "holder unknown (brief waits, time to wake up, or no unlock came)\n";
  }
  return text + list_stacks(lock, lock.waiters, "waited in", symbols, options);
}

// One table, of locks or of waits for work, and then the stacks of its larger rows.
std::string list_rows(const std::vector<ContendedLock>& locks, Symbols& symbols, const ProfileOptions& options) {
  record::Nanos all = 0;
  for (const ContendedLock& lock : locks) all += lock.waits.total;
  const bool are_locks = locks[0].is_lock;
  const auto kind_column = [&](const std::string& kind) { return are_locks ? "" : format("%-11s", kind.c_str()); };

  std::string table = format("\n%3s %10s %6s %12s %9s  %s%s\n", "#", "total wait", "share", "waits", "longest",
                             kind_column("kind").c_str(), are_locks ? "lock" : "name");
  std::string stacks;
  const std::size_t shown = std::min<std::size_t>(locks.size(), options.locks);
  for (std::size_t index = 0; index < shown; ++index) {
    const ContendedLock& lock = locks[index];
    const std::string number = format("%s%zu", are_locks ? "" : "W", index + 1);
    const double its_share = percent(lock.waits.total, all);
    table += format("%3s %10s %5.1f%% %12s %9s  %s%s\n", number.c_str(), time_of(lock.waits.total).c_str(), its_share,
                    grouped(lock.waits.count).c_str(), time_of(lock.waits.longest).c_str(),
                    kind_column(lock.kind_name()).c_str(), lock.name.c_str());
    if (options.stacks == 0 || (index != 0 && its_share < 1) || lock.kind == record::WaitKind::kJoin) continue;
    stacks += "\n#" + number + " " + lock.name + "\n" + details(lock, symbols, options);
  }
  if (shown < locks.size()) table += "    and " + grouped(locks.size() - shown) + " more; see --locks\n";
  return "Threads waited " + time_of(all) + (are_locks ? " for locks.\n" : " for work or for each other.\n") + table +
         stacks;
}

bool may_hide_a_lock(const ContendedLock& row) {
  return row.kind == record::WaitKind::kFutex || row.kind == record::WaitKind::kYield;
}

}  // namespace

std::string to_text(const Profile& profile, Symbols& symbols, const ProfileOptions& options) {
  std::string text =
      "lock2 profile: " + profile.subject.description + " after " + time_of(profile.end - profile.start) + ".\n";
  const bool is_unclear = std::ranges::any_of(profile.work, may_hide_a_lock);
  const bool saw_all = profile.gaps.empty() && profile.left_out.count == 0 && profile.unrecorded.asleep == 0 &&
                       profile.unrecorded.in_other_calls == 0;
  if (!profile.locks.empty()) {
    text += list_rows(profile.locks, symbols, options);
  } else if (saw_all && !is_unclear) {
    text += "No thread had to wait for a mutex, rwlock or spin lock.\n";
  } else {
    text += "There is no wait for a lock to show, but this is not the whole picture.\n";
  }
  if (!profile.work.empty()) text += "\n" + list_rows(profile.work, symbols, options);
  const std::string remarks =
      (is_unclear ? "A futex wait or a yield may be a wait for a lock that lock2 does not know. See its stack.\n"
                  : "") +
      as_lines(profile.gaps) + as_lines(profile.notes);
  return remarks.empty() ? text : text + "\n" + remarks;
}

}  // namespace lock2::cli
