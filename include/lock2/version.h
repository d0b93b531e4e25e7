/* The version of these headers. The builds and the packages read it from here. */
#ifndef LOCK2_VERSION_H
#define LOCK2_VERSION_H

#define LOCK2_VERSION_MAJOR 0
#define LOCK2_VERSION_MINOR 3
#define LOCK2_VERSION_PATCH 0

/* The number in the shared library's name. It goes up when a layout that the headers compile in changes. */
#define LOCK2_ABI_VERSION 2

/* For comparisons, as in #if LOCK2_VERSION >= LOCK2_VERSION_OF(0, 3, 0). */
#define LOCK2_VERSION_OF(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define LOCK2_VERSION LOCK2_VERSION_OF(LOCK2_VERSION_MAJOR, LOCK2_VERSION_MINOR, LOCK2_VERSION_PATCH)

/* "MAJOR.MINOR.PATCH" */
#define LOCK2_VERSION_STRING \
  LOCK2_TEXT_OF(LOCK2_VERSION_MAJOR) "." LOCK2_TEXT_OF(LOCK2_VERSION_MINOR) "." LOCK2_TEXT_OF(LOCK2_VERSION_PATCH)
#define LOCK2_TEXT_OF(macro) LOCK2_QUOTE(macro)
#define LOCK2_QUOTE(text) #text

#endif
