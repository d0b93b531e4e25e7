/* Threads share one SQLite connection, whose locks are lock2's. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <lock2/counters.h>
#include <pthread.h>
#include <sched.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "sqlite_mutexes.h"

enum { PLAYERS = 8, ROUNDS = 1000 };

static void check(int result) {
  if (result == SQLITE_OK) return;
  fprintf(stderr, "sqlite_scores: %s\n", sqlite3_errstr(result));
  exit(EXIT_FAILURE);
}

static void *play(void *db) {
  for (int round = 0; round < ROUNDS; round++) {
    check(sqlite3_exec(db, "INSERT INTO scores SELECT max(points) + 1 FROM scores", NULL, NULL, NULL));
  }
  return NULL;
}

int main(void) {
  check(sqlite_use_lock2());
  sqlite3 *db = NULL;
  check(sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX, NULL));
  check(sqlite3_exec(db, "CREATE TABLE scores(points UNIQUE); INSERT INTO scores VALUES (0)", NULL, NULL, NULL));

  /* The players start behind the connection's mutex, and lock2 must see them wait for it. */
  pthread_t players[PLAYERS];
  sqlite3_mutex_enter(sqlite3_db_mutex(db));
  for (int i = 0; i < PLAYERS; i++) pthread_create(&players[i], NULL, play, db);
  while (lock2_counters_get().contended_attempts < PLAYERS) sched_yield();
  sqlite3_mutex_leave(sqlite3_db_mutex(db));
  for (int i = 0; i < PLAYERS; i++) pthread_join(players[i], NULL);

  sqlite3_stmt *query = NULL;
  check(sqlite3_prepare_v2(db, "SELECT max(points) FROM scores", -1, &query, NULL));
  const int best = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : 0;
  check(sqlite3_finalize(query));
  check(sqlite3_close(db));
  printf("SQLite %s: %d of %d rows, with %" PRIu64 " waits in lock2\n", sqlite3_libversion(), best, PLAYERS * ROUNDS,
         lock2_counters_get().contended_attempts);
  return best == PLAYERS * ROUNDS ? EXIT_SUCCESS : EXIT_FAILURE;
}
