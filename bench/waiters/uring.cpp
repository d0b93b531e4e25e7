// Event loops that share a lock: lock2's mutex, against an eventfd used as a semaphore and read through the ring.
#include <lock2/uring.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "bench/harness.hpp"

namespace lock2::bench {
namespace {

struct Loop {
  Loop() {
    io_uring_queue_init(8, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    const int error = lock2_uring_init(&request, &ring, 0);
    require(error == 0, lock2_uring_strerror(error));
  }
  ~Loop() { io_uring_queue_exit(&ring); }

  int next_result() {
    io_uring_cqe* cqe = nullptr;
    do {
      io_uring_submit_and_wait(&ring, 1);
    } while (io_uring_peek_cqe(&ring, &cqe) != 0);
    const int result = cqe->res;
    io_uring_cqe_seen(&ring, cqe);
    return result;
  }

  io_uring ring{};
  lock2_uring_t request{};
};

class Lock2Mutex {
 public:
  void lock(Loop& loop) {
    int result = lock2_uring_lock(&loop.request, &mutex_);
    while (result == EINPROGRESS) result = lock2_uring_continue(&loop.request, loop.next_result());
    require(result == 0, lock2_uring_strerror(result));
  }
  void unlock() { lock2_mutex_unlock(&mutex_); }

 private:
  lock2_mutex_t mutex_{};
};

class EventfdMutex {
 public:
  ~EventfdMutex() { close(fd_); }

  void lock(Loop& loop) const {
    eventfd_t token = 0;
    io_uring_prep_read(io_uring_get_sqe(&loop.ring), fd_, &token, sizeof token, 0);
    require(loop.next_result() == sizeof token, "could not read the eventfd");
  }
  void unlock() const { eventfd_write(fd_, 1); }

 private:
  int fd_ = eventfd(1, EFD_SEMAPHORE);
};

struct Shape {
  const char* name;
  unsigned loops;
  double work_ns;  // Inside the lock, and again outside.
};

template <class Mutex>
Result measure(Shape shape) {
  Mutex mutex;
  std::uint64_t sections = 0;
  const Work work(shape.work_ns);
  Result result = run({.threads = shape.loops}, [&](Worker& worker) {
    for (Loop loop; worker.running(); ++worker.operations) {
      mutex.lock(loop);
      const std::uint64_t seen = sections;
      work();
      sections = seen + 1;
      mutex.unlock();
      work();
    }
  });
  require(sections == result.operations(), "two event loops were inside one lock");
  return result;
}

const bool registered = [] {
  for (const Shape shape : {Shape{"waiters/uring-1-loop", 1, 0}, Shape{"waiters/uring-2-loops-100ns", 2, 100},
                            Shape{"waiters/uring-2-loops-5us", 2, 5000}, Shape{"waiters/uring-8-loops-5us", 8, 5000}}) {
    add(shape.name, "lock2", [shape] { return measure<Lock2Mutex>(shape); });
    add(shape.name, "eventfd", [shape] { return measure<EventfdMutex>(shape); });
  }
  return true;
}();

}  // namespace
}  // namespace lock2::bench
