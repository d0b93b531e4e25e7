// The timeline. Each thread's track has its waits, and each lock's track has who held it meanwhile.
#include <set>

#include "tools/cli/profile/contention.hpp"
#include "tools/cli/shared/json.hpp"

namespace lock2::cli {
namespace {

using record::Nanos;

// Above every id that the kernel gives a thread.
constexpr pid_t kFirstLockTrack = 1 << 23;

struct Span {
  pid_t thread;
  record::Id stack;
  Nanos start;
  Nanos end;
};

struct LockHistory {
  const ContendedLock* lock = nullptr;
  std::vector<Span> waits;
  std::vector<Span> holds;  // Only the end of a hold is recorded, and only if somebody was waiting.
};

// By process, address and name. The last is for memory that is used for one thing after another.
using Histories = std::map<std::tuple<pid_t, std::uint64_t, std::string_view>, LockHistory>;

// A viewer adds a slice's start and duration in floating point, and nests the next slice in it if the sum comes out
// a little high. Multiples of an eighth of a microsecond are exact in binary, in decimal and in nanoseconds.
Nanos made_exact(Nanos time) {
  constexpr Nanos kStep = 125;
  return time / kStep * kStep;
}

Histories gather(const Profile& profile, const record::Figures& figures) {
  std::map<LockKey, std::vector<const ContendedLock*>> shown;
  for (const auto* table : {&profile.locks, &profile.work}) {
    for (const ContendedLock& lock : *table) {
      for (const LockKey& key : lock.instances) shown[key].push_back(&lock);
    }
  }
  Histories histories;
  const auto add = [&](LockKey key, pid_t pid, std::uint64_t address, bool is_wait, const Span& span) {
    const std::vector<const ContendedLock*>& rows = shown[key];
    const auto found = std::ranges::find_if(rows, [&](const ContendedLock* row) {
      return is_wait ? row->recorded_stacks.contains(span.stack) : row->holders.contains(span.stack);
    });
    if (found == rows.end()) return;
    LockHistory& history = histories[{pid, address, (*found)->name}];
    history.lock = *found;
    (is_wait ? history.waits : history.holds)
        .push_back({span.thread, span.stack, made_exact(span.start), made_exact(span.end)});
  };
  for (const record::Event& event :
       std::span(figures.events.data(), std::min(figures.event_claims.load(), figures.kEvents))) {
    const record::Row* row = figures.rows.find(event.row);
    if (row == nullptr) continue;
    add({row->lock.bits, row->process}, event.thread.pid, event.lock, row->role == record::Role::kWaiter,
        {event.thread.tid, row->stack, event.start, event.end});
  }
  for (const UnfinishedWait& wait : profile.unfinished) {
    add({wait.lock.bits, wait.process}, wait.thread.pid, wait.address, true,
        {wait.thread.tid, wait.stack, wait.start, wait.end});
  }
  return histories;
}

// A hold is shown from the unlock before it, or from when the oldest wait that it prolonged began, if that is later.
// The unlock is timed after it has happened, so a quick waiter may have finished first.
void find_starts_of_holds(LockHistory& history) {
  std::ranges::sort(history.waits, {}, &Span::start);
  std::ranges::sort(history.holds, {}, &Span::end);
  auto oldest = history.waits.begin();
  Nanos previous = 0;
  for (Span& hold : history.holds) {
    const Nanos earliest = std::max(previous, hold.start);  // It cannot be older than all the waiting that it caused.
    while (oldest != history.waits.end() && oldest->end <= earliest) ++oldest;
    hold.start =
        oldest != history.waits.end() ? std::clamp(oldest->start, std::min(earliest, hold.end), hold.end) : hold.end;
    previous = hold.end;
  }
  std::erase_if(history.holds, [](const Span& hold) { return hold.start == hold.end; });
}

class Timeline {
 public:
  Timeline(const std::map<pid_t, std::string>& names, Symbols& symbols, unsigned depth)
      : names_(names), symbols_(symbols), depth_(depth) {}

  void add_lock(pid_t pid, std::uint64_t address, const LockHistory& history) {
    const std::string& name = history.lock->name;
    const pid_t track = next_track_++;
    name_track("process_name", pid, pid, name_of(pid));
    const bool is_one_of_many = history.lock->instances.size() > 1;
    if (!history.holds.empty()) {
      name_track("thread_name", pid, track, is_one_of_many ? name + " at " + symbols_.locate({address}) : name);
    }
    for (const Span& hold : history.holds)
      add_slice("hold", "held by " + describe(hold), pid, track, hold, {{"thread", hold.thread}});
    for (const Span& wait : history.waits) {
      name_track("thread_name", pid, wait.thread, name_of(wait.thread));
      add_slice(history.lock->is_lock ? "wait" : "work_wait", "waiting for " + name, pid, wait.thread, wait,
                {{"lock", name}, {"kind", history.lock->kind_name()}, {"held by", holders(history, wait)}});
    }
  }

  [[nodiscard]] std::string text() const { return "{\"traceEvents\":[\n" + events_ + "]}\n"; }

 private:
  Json holders(const LockHistory& history, const Span& wait) {
    constexpr std::size_t kMost = 8;
    Json list = Json::array();
    auto hold = std::ranges::upper_bound(history.holds, wait.start, {}, &Span::end);
    for (; hold != history.holds.end() && hold->start < wait.end && list.size() < kMost; ++hold) {
      if (hold->thread != wait.thread) list.push_back(describe(*hold));
    }
    return list;
  }

  std::string describe(const Span& hold) {
    const Frame* site = symbols_.call_site(hold.stack);
    return format("thread %d", hold.thread) + (site != nullptr ? " in " + site->describe() : "");
  }

  [[nodiscard]] std::string name_of(pid_t task) const { return names_.contains(task) ? names_.at(task) : ""; }

  void name_track(const std::string& kind, pid_t pid, pid_t track, const std::string& name) {
    if (name.empty() || !named_.emplace(kind, track).second) return;
    add({{"ph", "M"}, {"name", kind}, {"pid", pid}, {"tid", track}, {"args", {{"name", name}}}});
  }

  // Times are in microseconds on CLOCK_MONOTONIC, so that they line up with a program's own trace.
  void add_slice(const char* category, const std::string& name, pid_t pid, pid_t track, const Span& span,
                 Json details) {
    const auto [stack, is_new] = stacks_.try_emplace(span.stack);
    if (is_new) stack->second = symbols_.describe(span.stack, depth_, 0);
    details["stack"] = stack->second;
    add({{"ph", "X"},
         {"cat", category},
         {"name", name},
         {"pid", pid},
         {"tid", track},
         {"ts", static_cast<double>(span.start) / 1e3},
         {"dur", static_cast<double>(span.end - span.start) / 1e3},
         {"args", std::move(details)}});
  }

  void add(const Json& event) { events_.append(events_.empty() ? "" : ",").append(dump(event, -1)); }

  const std::map<pid_t, std::string>& names_;
  Symbols& symbols_;
  unsigned depth_;
  pid_t next_track_ = kFirstLockTrack;
  std::set<std::pair<std::string, pid_t>> named_;
  std::map<record::Id, std::string> stacks_;
  std::string events_;
};

}  // namespace

std::string to_trace(const Profile& profile, const record::Figures& figures, const std::map<pid_t, std::string>& names,
                     Symbols& symbols, unsigned depth) {
  Timeline timeline(names, symbols, depth);
  for (auto& [key, history] : gather(profile, figures)) {
    find_starts_of_holds(history);
    timeline.add_lock(std::get<0>(key), std::get<1>(key), history);
  }
  return timeline.text();
}

}  // namespace lock2::cli
