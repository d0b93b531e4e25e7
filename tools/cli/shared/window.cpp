#include "tools/cli/shared/window.hpp"

#include "tools/cli/shared/clock.hpp"
#include "tools/cli/shared/live_process.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/recording.hpp"
#include "tools/cli/shared/snapshot.hpp"

namespace lock2::cli {

Window::Window(record::ProfileRecording& recording, double limit, bool tracing, pid_t origin)
    : recording_(recording), origin_(origin) {
  constexpr Seconds kGrace = 10;
  empty_tables();
  start_ = now();
  end_ = deadline_after(start_, limit);
  note_ended_threads(start_);
  recording_.tracing = tracing;
  recording_.since = start_;
  recording_.until = deadline_after(end_, kGrace);
}

Window::~Window() { empty_tables(); }

void Window::empty_tables() {
  recording_.until = 0;
  wipe(&recording_.figures, sizeof recording_.figures);
  wipe(&recording_.common.stacks, sizeof recording_.common.stacks);
  recording_.common.lost_stacks = 0;
  ++recording_.common.era;
}

bool Window::attend() {
  const record::Figures& figures = recording_.figures;
  RecordedIds ids(origin_);
  for (const std::uint64_t claims = std::min(figures.event_claims.load(), figures.kEvents); events_seen_ < claims;) {
    learn_names(figures.events[events_seen_++].thread, ids);
  }
  search_for_ended_threads_.run_if_due([&] { note_ended_threads(now()); });
  return now() < end_;
}

// An exit, an exec or a crash ends threads without a word, and their waits stay listed.
void Window::note_ended_threads(record::Nanos time) {
  RecordedIds ids(origin_);
  for (const record::OpenWait& wait : recording_.open_waits) {
    const std::int32_t tid = wait.thread;
    if (tid > 0 && !ids.thread({wait.process.pid, tid})) {
      found_ended_at_.try_emplace(&wait, time);
    } else {
      found_ended_at_.erase(&wait);
    }
  }
}

void Window::learn_names(record::ThreadId thread, RecordedIds& ids) {
  const auto name_of = [](pid_t task) { return status_of(task).value_or(TaskStatus{}).name; };
  if (!names_.contains(thread.pid)) names_[thread.pid] = name_of(ids.process(thread.pid).value_or(0));
  if (!names_.contains(thread.tid)) names_[thread.tid] = name_of(ids.thread(thread).value_or(record::ThreadId{}).tid);
}

std::vector<UnfinishedWait> Window::close(Symbols& symbols) {
  recording_.until = 0;
  end_ = now();
  note_ended_threads(end_);
  std::vector<UnfinishedWait> waits;
  for (const record::OpenWait& wait : recording_.open_waits) {
    const record::ThreadId thread{wait.process.pid, wait.thread};
    const record::Nanos start = std::max(wait.start, start_);
    const record::Row* row = wait.weight != 0 && wait.start == start ? recording_.figures.rows.find(wait.row) : nullptr;
    const auto ended = found_ended_at_.find(&wait);
    const record::Nanos end = ended != found_ended_at_.end() ? ended->second : end_;
    const UnfinishedWait copy{thread, wait.lock, {}, wait.process.serial, 0, start, end, wait.kind};
    const bool began_too_late = start > end || wait.start == -start_;
    if (thread.tid <= 0 || wait.thread != thread.tid || began_too_late) continue;
    if (row == nullptr && end - start < record::kLongWait) continue;
    waits.push_back(row != nullptr ? UnfinishedWait{thread, copy.address, row->lock, row->process, row->stack, start,
                                                    end, row->kind}
                                   : copy);
  }

  attend();

  // Those that took no stack are looked at from outside.
  std::map<pid_t, LiveProcess> processes;
  RecordedIds ids(origin_);
  for (UnfinishedWait& wait : waits) {
    learn_names(wait.thread, ids);
    if (wait.stack != 0) continue;
    const record::ThreadId outer =
        ids.thread(wait.thread).value_or(record::ThreadId{ids.process(wait.thread.pid).value_or(0), 0});
    LiveProcess& process = processes.try_emplace(outer.pid, outer.pid, recording_.common).first->second;
    wait.lock = process.place_of(wait.address);
    if (wait.lock.module() != 0) wait.process = 0;
    wait.stack = add_stack_from_program(process.look_at(outer.tid).calls, false, recording_.common, symbols);
  }
  return waits;
}

}  // namespace lock2::cli
