/* Stands in for the Microsoft C library's header, with its values. */
#define EPERM 1
#define EAGAIN 11
#define ENOMEM 12
#define EBUSY 16
#define EINVAL 22
#define EINPROGRESS 112
#define ETIMEDOUT 138
