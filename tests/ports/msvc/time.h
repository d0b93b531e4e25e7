/* Stands in for the Microsoft C library's header, with its layout. */
#ifndef LOCK2_TESTS_MSVC_TIME_H
#define LOCK2_TESTS_MSVC_TIME_H

struct timespec {
  long long tv_sec;
  long tv_nsec;
};

#endif
