/* Linked with --wrap for the functions below, it prints at exit how many bytes the program keeps mapped. */
#include <stdio.h>
#include <sys/types.h>

static size_t mapped;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void *address, size_t size);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  mapped += size;
  return __real_mmap(address, size, protection, flags, file, offset);
}

__attribute__((alias("__wrap_mmap"))) void *__wrap_mmap64(void *, size_t, int, int, int, off_t);

int __wrap_munmap(void *address, size_t size) {
  mapped -= size;
  return __real_munmap(address, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((destructor)) static void print_mapped(void) { printf("%zu\n", mapped); }
