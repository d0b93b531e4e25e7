// Two hundred jobs on two workers load assets. They wait at a condition for the archive to open, then take turns at
// its mutex, which each holds across a switch. With waits that block the worker, the first two jobs would deadlock it.
#include <unistd.h>

#include <cstdio>

#include "job_system.hpp"

namespace {

constexpr int kJobs = 200;

struct Archive {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2_cond_t opened = LOCK2_COND_INIT;
  bool is_open = false;
  int loaded = 0;
  int moved = 0;
};

void load_asset(Job& job, Archive& archive) {
  job.lock(archive.mutex);
  while (!archive.is_open) job.wait(archive.opened, archive.mutex);
  const pid_t locked_on = gettid();
  const int loaded = archive.loaded;
  job.yield();
  archive.loaded = loaded + 1;
  if (gettid() != locked_on) ++archive.moved;
  lock2_mutex_unlock(&archive.mutex);
}

void open_archive(Job& job, Archive& archive) {
  job.lock(archive.mutex);
  archive.is_open = true;
  lock2_cond_broadcast(&archive.opened);
  lock2_mutex_unlock(&archive.mutex);
}

}  // namespace

int main() {
  Archive archive;
  {
    JobSystem jobs(2);
    for (int i = 0; i < kJobs; ++i) jobs.run([&](Job& job) { load_asset(job, archive); });
    jobs.run([&](Job& job) { open_archive(job, archive); });
  }
  std::printf("%d of %d assets loaded; %d jobs unlocked on another thread than they locked on\n", archive.loaded, kJobs,
              archive.moved);
  return archive.loaded == kJobs ? 0 : 1;
}
