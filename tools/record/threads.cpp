#include "tools/record/threads.hpp"

#include <unistd.h>

#include "platform/posix/posix.hpp"

namespace lock2::record {

// A thread may lock until its very last instruction, so it never gives its record back. A new one takes it over.
Thread* claim_record(CheckRecording& recording, Process process) {
  const platform::KeepErrno keep_errno;
  const ThreadId self{process.pid, gettid()};
  // Each attempt costs a system call, so once the table has been full a thread does not try all of it.
  const std::uint32_t attempts = recording.lost_threads.load() == 0 ? CheckRecording::kThreads : 16;
  for (std::uint32_t attempt = 0; attempt < attempts; ++attempt) {
    Thread& thread = recording.threads[recording.thread_claims.fetch_add(1) % CheckRecording::kThreads];
    ThreadId owner = thread.owner.load();
    if ((owner.pid != 0 && owner.is_alive()) || !thread.owner.compare_exchange_strong(owner, self)) continue;
    thread.wait.store((thread.wait.load() | 1) + 1);
    for (Hold& hold : Holds(thread)) hold.lock.store(nullptr, std::memory_order_relaxed);
    thread.hold_count.store(0);
    thread.interruption.state.store(Interruption::kNone);
    thread.process = process;
    return &thread;
  }
  recording.lost_threads.fetch_add(1);
  return nullptr;
}

}  // namespace lock2::record
