/* Stands in for the macOS header, which zig leaves out. Its libSystem does have the function. */
#include <stdint.h>

struct mach_header_64;

#ifdef __cplusplus
extern "C"
#endif
    uint8_t *
    getsectiondata(const struct mach_header_64 *image, const char *segment, const char *section, unsigned long *bytes);
