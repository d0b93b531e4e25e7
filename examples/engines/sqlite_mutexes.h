/* SQLite on lock2. Copy this file and sqlite_mutexes.c into your project. */
#ifndef SQLITE_MUTEXES_H
#define SQLITE_MUTEXES_H

/* Call it before any other SQLite function. Returns SQLITE_OK, or SQLITE_MISUSE if SQLite is in use already. */
int sqlite_use_lock2(void);

#endif
