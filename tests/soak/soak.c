/* usage: soak lock2|preload MILLISECONDS
 * Runs rounds of phases with more and more threads, and checks that memory stops growing after the first round. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "phase.h"

static const uint32_t worker_counts[] = {2, 3, 8, 64, 200, MOST_WORKERS};

/* One step of the heap, and monitor records for a peak that the first round did not reach. */
#define ALLOWED_GROWTH_KIB 512

/* Private writable memory, touched or not: the heap, and whatever the library maps. */
static long data_kib(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file != NULL && fscanf(file, "%*d %*d %*d %*d %*d %ld", &pages) == 1);
  fclose(file);
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static bool is_preloaded(void) {
  Dl_info found;
  return dladdr(dlsym(RTLD_DEFAULT, "pthread_mutex_lock"), &found) != 0 && strstr(found.dli_fname, "lock2_preload");
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  const bool preloaded = strcmp(argv[1], "preload") == 0;
  CHECK(preloaded == is_preloaded());
  mallopt(M_ARENA_MAX, 1); /* Or a thread's first malloc could map more. */

  const int64_t span = strtoll(argv[2], NULL, 10) * MILLISECOND;
  const int64_t end = now_ns() + span;
  const int64_t phase = span / 40 < SECOND ? span / 40 : SECOND;
  uint64_t seed = (uint64_t)end;
  tally_t tally = {0};
  long warm_kib = 0;
  int rounds = 0;
  for (; rounds < 2 || now_ns() < end; rounds++) {
    for (size_t index = 0; index < COUNT_OF(worker_counts); index++) {
      run_phase(preloaded ? pthread_kinds : lock2_kinds, worker_counts[index], phase, &seed, &tally);
    }
    if (rounds == 0) warm_kib = data_kib();
  }

  const long growth_kib = data_kib() - warm_kib;
  printf("%d rounds, %" PRIu64 " operations, %" PRIu64 " signals, %" PRIu64 " threads replaced, %" PRIu64
         " cancelled, %" PRIu64 " forks, memory %+ld KiB\n",
         rounds, tally.operations, tally.signals, tally.replacements, tally.cancellations, tally.forks, growth_kib);
  CHECK(growth_kib <= ALLOWED_GROWTH_KIB);
  return 0;
}
