// Compiles each inline fast path once more, as a symbol for languages that cannot inline C.
#define LOCK2_DEFINE_EXPORTS
#include <lock2/lock2.h>
