/* Four threads fill in-memory databases of their own. They still share SQLite's allocator, and its mutex.
 * usage: sqlite_inserts ROWS */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4 };

static long rows;

static void execute(sqlite3 *database, const char *statement, int (*on_row)(void *, int, char **, char **)) {
  if (sqlite3_exec(database, statement, on_row, NULL, NULL) == SQLITE_OK) return;
  fprintf(stderr, "%s: %s\n", statement, sqlite3_errmsg(database));
  exit(EXIT_FAILURE);
}

static int print(void *unused, int count, char **values, char **names) {
  (void)unused;
  (void)names;
  return count != 2 || printf("%s %s\n", values[0], values[1]) < 0;
}

static void *fill(void *unused) {
  sqlite3 *database = NULL;
  sqlite3_open(":memory:", &database);
  execute(database, "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT); BEGIN", NULL);
  for (long row = 0; row < rows; row++) {
    char statement[96];
    snprintf(statement, sizeof statement, "INSERT INTO t VALUES (%ld, 'row %ld')", row, row);
    execute(database, statement, NULL);
  }
  execute(database, "COMMIT; SELECT count(*), sum(id * length(name)) FROM t", print);
  sqlite3_close(database);
  return unused;
}

int main(int count, char **arguments) {
  if (count != 2) return EXIT_FAILURE;
  rows = strtol(arguments[1], NULL, 10);
  pthread_t threads[THREADS];
  for (int index = 0; index < THREADS; index++) {
    if (pthread_create(&threads[index], NULL, fill, NULL) != 0) return EXIT_FAILURE;
  }
  for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
  return EXIT_SUCCESS;
}
