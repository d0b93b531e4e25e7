// A server that answers each connection with "lock2" or "glibc", whichever has its locks. Its socket and its pid file
// are in the current directory. With the argument "ask" it is the client, and prints the answer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "server.socket"};

static const char* side(void) {
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, "pthread_mutex_lock"), &library);
  return strstr(library.dli_fname, "liblock2") != NULL ? "lock2\n" : "glibc\n";
}

static int ask(void) {
  char answer[16] = "";
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(server, (const struct sockaddr*)&address, sizeof address) != 0 ||
      read(server, answer, sizeof answer - 1) <= 0) {
    perror("no answer");
    return 1;
  }
  fputs(answer, stdout);
  return 0;
}

static void crash(int signal) {
  (void)signal;
  abort();
}

static int serve(const char* how) {
  alarm(120);
  if (strcmp(how, "daemon") == 0 && daemon(1, 1) != 0) return 1;
  if (strcmp(how, "stubborn") == 0) signal(SIGTERM, SIG_IGN);
  if (strcmp(how, "crash_at_the_end") == 0) signal(SIGTERM, crash);
  FILE* file = fopen("server.pid", "w");
  if (file == NULL || fprintf(file, "%d", getpid()) < 0 || fclose(file) != 0) return 1;
  while (clock() < CLOCKS_PER_SEC / 100) continue;  // For the test of its CPU time.

  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  unlink(address.sun_path);
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 || listen(listener, 8) != 0) return 1;
  for (;;) {
    const int client = accept(listener, NULL, NULL);
    send(client, side(), strlen(side()), MSG_NOSIGNAL);
    close(client);
  }
}

int main(int argc, char** argv) {
  const char* how = argc > 1 ? argv[1] : "";
  return strcmp(how, "ask") == 0 ? ask() : serve(how);
}
