// Programs that hang with no ring of mutexes. Each prints a line once every thread that it has started is blocked.
#include <dlfcn.h>

#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "scenario.hpp"

std::mutex inbox, outbox;
std::shared_mutex shelf;

FRAME void shut_down(std::thread& worker) { worker.join(); }

std::atomic<bool> is_computing;

FRAME void compute_for_ever() {
  for (;;) is_computing = true;
}

// The plugin's constructor calls this.
extern "C" FRAME void on_load() { take_second(inbox); }

namespace {

// The line comes when the first thread is asleep too.
void announce_when_blocked() {
  std::thread([] {
    AWAIT(is_asleep(getpid()));
    say("stuck");
  }).detach();
}

void join_holding_lock() {
  const std::lock_guard guard(inbox);
  std::thread worker = start_blocked([] {
    pthread_setname_np(pthread_self(), "mail\033[2J");
    take_second(inbox);
  });
  announce_when_blocked();
  shut_down(worker);
}

void loader_lock() {
  const std::lock_guard guard(inbox);
  start_blocked([] { CHECK(dlopen(std::getenv("CALLING_PLUGIN"), RTLD_NOW) != nullptr); }).detach();
  announce_when_blocked();
  CHECK(dlopen("libm.so.6", RTLD_NOW) != nullptr);
}

void busy_holder() {
  const std::lock_guard guard(inbox);
  for (int thread = 0; thread < 3; ++thread) start_blocked([] { take_second(inbox); }).detach();
  std::thread([] {
    AWAIT(is_computing);
    say("stuck");
  }).detach();
  compute_for_ever();
}

void ended_holder() {
  std::thread([] { inbox.lock(); }).join();
  announce_when_blocked();
  take_second(inbox);
}

void reader_in_the_way() {
  const std::shared_lock guard(shelf);
  start_blocked([] { take_second(shelf); }).detach();
  announce_when_blocked();
  pause();
}

void idle() {
  std::condition_variable never;
  std::unique_lock lock(outbox);
  announce_when_blocked();
  never.wait(lock, [] { return false; });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(join_holding_lock), SCENARIO(loader_lock), SCENARIO(busy_holder),
                       SCENARIO(ended_holder), SCENARIO(reader_in_the_way), SCENARIO(idle)});
}
