/* usage: launcher HOW PROGRAM ARGUMENT
 * Starts a program with an empty environment, in one of the many ways that there are. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* As Go's runtime does it, with no call into libc. */
static void execute_without_libc(const char *path, char *const *words, char *const *environment) {
#ifdef __x86_64__
  long result = SYS_execve;
  __asm__ volatile("syscall" : "+a"(result) : "D"(path), "S"(words), "d"(environment) : "rcx", "r11", "memory");
#else
  __asm__ volatile("mov x0, %0; mov x1, %1; mov x2, %2; mov x8, %3; svc 0"
                   :
                   : "r"(path), "r"(words), "r"(environment), "i"(SYS_execve)
                   : "x0", "x1", "x2", "x8", "memory");
#endif
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  const char *how = argv[1];
  char *const path = argv[2];
  char *const *const words = argv + 2;
  char *const nothing[] = {NULL};
  pid_t child = 0;
  if (strcmp(how, "dlopen") == 0) _exit(dlopen(path, RTLD_NOW) == NULL);
  if (strcmp(how, "instruction_with_environment") == 0) execute_without_libc(path, words, environ);
  clearenv();
  if (strcmp(how, "execl") == 0) execl(path, path, argv[3], NULL);
  if (strcmp(how, "execle") == 0) execle(path, path, argv[3], NULL, nothing);
  if (strcmp(how, "execlp") == 0) execlp(path, path, argv[3], NULL);
  if (strcmp(how, "execv") == 0) execv(path, words);
  if (strcmp(how, "execvpe") == 0) execvpe(path, words, nothing);
  if (strcmp(how, "execveat") == 0) execveat(open(path, O_PATH), "", words, nothing, AT_EMPTY_PATH);
  if (strcmp(how, "fexecve") == 0) fexecve(open(path, O_RDONLY), words, nothing);
  if (strcmp(how, "posix_spawn") == 0) posix_spawn(&child, path, NULL, NULL, words, nothing);
  if (strcmp(how, "posix_spawnp") == 0) posix_spawnp(&child, path, NULL, NULL, words, nothing);
  if (strcmp(how, "SYS_execve") == 0) syscall(SYS_execve, path, words, nothing);
  if (strcmp(how, "SYS_execveat") == 0) syscall(SYS_execveat, AT_FDCWD, path, words, nothing, 0);
  if (strcmp(how, "instruction") == 0) execute_without_libc(path, words, nothing);
  if (strcmp(how, "system") == 0) return system("true");
  if (strcmp(how, "popen") == 0) return pclose(popen("true", "r"));
  if (strcmp(how, "daemon") == 0 && daemon(1, 0) == 0) {
    usleep(100000);
    closefrom(3);
    execv(path, words);
  }
  return child != 0 && waitpid(child, NULL, 0) == child ? 0 : 3;
}
