// Two hundred jobs on two workers load assets. They wait at a latch for the archive to open, and at a semaphore for one
// of four buffers. Then they take turns at its mutex, which each holds across a switch. If those waits blocked the
// worker threads, the first two jobs would take both of them and deadlock the program.
#include <unistd.h>

#include <cstdio>

#include "job_system.hpp"

namespace {

constexpr int kJobs = 200;

struct Archive {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2::latch opened{1};
  lock2::counting_semaphore<> buffers{4};
  int loaded = 0;
  int moved = 0;
};

void load_asset(Job& job, Archive& archive) {
  job.wait(archive.opened);
  job.acquire(archive.buffers);
  job.lock(archive.mutex);
  const pid_t locked_on = gettid();
  const int loaded = archive.loaded;
  job.yield();
  archive.loaded = loaded + 1;
  if (gettid() != locked_on) ++archive.moved;
  lock2_mutex_unlock(&archive.mutex);
  archive.buffers.release();
}

}  // namespace

int main() {
  Archive archive;
  {
    JobSystem jobs(2);
    for (int i = 0; i < kJobs; ++i) jobs.run([&](Job& job) { load_asset(job, archive); });
    jobs.run([&](Job& /*job*/) { archive.opened.count_down(); });
  }
  std::printf("%d of %d assets loaded; %d jobs unlocked on another thread than they locked on\n", archive.loaded, kJobs,
              archive.moved);
  return archive.loaded == kJobs ? 0 : 1;
}
