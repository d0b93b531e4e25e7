/* Keeps locks while it reloads the plugin named by its argument, which has the only copy of the library. It cannot use
 * the other tests' support, since that links a copy. */
#define _DEFAULT_SOURCE
#undef NDEBUG
#include <assert.h>
#include <stdio.h>

#include "plugin.h"

enum { ROUNDS = 100 };

/* ThreadSanitizer itself maps more at each load. */
#ifdef LOCK2_THREAD_SANITIZER
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

static const char *path;
static plugin_t *plugin;

#ifdef _WIN32
#include <windows.h>

static plugin_t *load_anew(void) {
  static HMODULE library;
  if (library != NULL) FreeLibrary(library);
  library = LoadLibraryA(path);
  return (plugin_t *)(uintptr_t)GetProcAddress(library, "plugin");
}

static size_t mapped_pages(void) {
  size_t bytes = 0;
  MEMORY_BASIC_INFORMATION region;
  for (const char *at = NULL; VirtualQuery(at, &region, sizeof region) != 0; at += region.RegionSize) {
    if (region.State == MEM_COMMIT) bytes += region.RegionSize;
  }
  return bytes / 4096;
}
#else
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

/* At the first load, much of the address space is taken that is free at the later ones. */
static plugin_t *load_anew(void) {
  static void *library;
  const size_t size = library == NULL ? (size_t)300 << 20 : 1;
  void *taken = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(taken != MAP_FAILED);
  if (library != NULL) dlclose(library);
  library = dlopen(path, RTLD_NOW);
  assert(library != NULL);
  munmap(taken, size);
  return dlsym(library, "plugin");
}

static size_t mapped_pages(void) {
  char line[100];
  FILE *file = fopen("/proc/self/statm", "r");
  assert(file != NULL && fgets(line, sizeof line, file) != NULL);
  fclose(file);
  return strtoul(line, NULL, 10);
}
#endif

static void reload(void) {
  plugin = load_anew();
  assert(plugin != NULL && !plugin->is_used);
  plugin->is_used = true;
}

static void a_read_hold_outlives_the_last_copy(void) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  plugin->rdlock(&rwlock);
  reload();
  assert(!plugin->trywrlock(&rwlock));
  plugin->rdunlock(&rwlock);
  assert(plugin->trywrlock(&rwlock));
  plugin->wrunlock(&rwlock);
}

/* A wait inflates it. */
static void a_monitor_and_its_record_outlive_the_last_copy(void) {
  static lock2_monitor_t monitors[ROUNDS + 1];
  static size_t used;
  lock2_monitor_t *monitor = &monitors[used++];
  assert(plugin->enter(monitor) == 0);
  reload();
  assert(plugin->wait_until(monitor, LOCK2_CLOCK_MONOTONIC, &(struct timespec){0, 0}) == ETIMEDOUT);
  reload();
  assert(plugin->exit(monitor) == 0);
  assert(plugin->deflate_idle() == 1);
}

static void use_every_table(void) {
  a_read_hold_outlives_the_last_copy();
  a_monitor_and_its_record_outlive_the_last_copy();
}

int main(int argc, char **argv) {
  assert(argc == 2);
  path = argv[1];
  reload();
  use_every_table();
  const size_t before = mapped_pages();
  for (int round = 0; round < ROUNDS; round++) use_every_table();
  assert(mapped_pages() < before + ROUNDS || IS_SANITIZED);
  return 0;
}
