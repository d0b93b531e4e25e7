// Programs that hang with no ring of mutexes, or only seem to.
// Each prints a line once every thread that it has started is blocked.
#include <dlfcn.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <condition_variable>
#include <csignal>
#include <future>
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

void spin_lock_taken_twice() {
  static pthread_spinlock_t lock;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  say("stuck");
  pthread_spin_lock(&lock);
}

void idle() {
  std::condition_variable never;
  std::unique_lock lock(outbox);
  announce_when_blocked();
  never.wait(lock, [] { return false; });
}

sem_t* new_semaphore(int sharing = MAP_PRIVATE) {
  void* memory = mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  CHECK(sem_init(static_cast<sem_t*>(memory), sharing == MAP_SHARED ? 1 : 0, 0) == 0);
  return static_cast<sem_t*>(memory);
}

void semaphores() {
  start_blocked([] { sem_wait(new_semaphore()); }).detach();
  announce_when_blocked();
  sem_wait(new_semaphore());
}

void every_kind_of_wait() {
  std::promise<void> promise;
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  start_blocked([&] { promise.get_future().wait(); }).detach();
  start_blocked([&] { pthread_barrier_wait(&barrier); }).detach();
  std::thread holder = start_blocked([] {
    const std::lock_guard guard(inbox);
    sem_wait(new_semaphore());
  });
  start_blocked([] { take_second(inbox); }).detach();
  announce_when_blocked();
  holder.join();
}

template <void (*wait)()>
void idle_beside() {
  start_blocked(wait).detach();
  idle();
}

void poller() {
  const int events = epoll_create1(0);
  for (epoll_event event{};;) epoll_wait(events, &event, 1, -1);
}

void sleeper() { sleep_ns(2 * PATIENCE); }

void timed_wait() {
  const timespec deadline{time(nullptr) + 2 * PATIENCE / SECOND, 0};
  sem_timedwait(new_semaphore(), &deadline);
}

void shared_wait() { sem_wait(new_semaphore(MAP_SHARED)); }

// Each thread is asleep at almost any moment.
void relay() {
  constexpr int kRunners = 16;
  std::vector<sem_t*> batons(kRunners);
  for (sem_t*& baton : batons) baton = new_semaphore();
  std::vector<std::thread> runners(kRunners);
  for (int index = 0; index < kRunners; ++index) {
    runners[index] = std::thread([&, index] {
      while (sem_wait(batons[index]) == 0) sem_post(batons[(index + 1) % kRunners]);
    });
  }
  sem_post(batons[0]);
  say("running");
  runners[0].join();
}

void awaiting_a_signal() {
  static sem_t* const quit = new_semaphore();
  std::signal(SIGTERM, [](int /*signal*/) { sem_post(quit); });
  announce_when_blocked();
  sem_wait(quit);
}

void holder_in_another_process() {
  void* memory = mmap(nullptr, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* mutex = static_cast<pthread_mutex_t*>(memory);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(mutex, &attributes);
  if (fork() == 0) _exit(pthread_mutex_lock(mutex));
  wait(nullptr);
  announce_when_blocked();
  pthread_mutex_lock(mutex);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(join_holding_lock), SCENARIO(loader_lock), SCENARIO(busy_holder), SCENARIO(ended_holder),
       SCENARIO(reader_in_the_way), SCENARIO(idle), SCENARIO(semaphores), SCENARIO(every_kind_of_wait),
       SCENARIO(idle_beside<poller>), SCENARIO(idle_beside<sleeper>), SCENARIO(idle_beside<timed_wait>),
       SCENARIO(idle_beside<shared_wait>), SCENARIO(relay), SCENARIO(awaiting_a_signal),
       SCENARIO(holder_in_another_process), SCENARIO(spin_lock_taken_twice)});
}
