/* What every public header needs from the compiler. Not part of the API. */
#ifndef LOCK2_DETAIL_BASE_H
#define LOCK2_DETAIL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LOCK2_BEGIN_C extern "C" {
#define LOCK2_END_C }
#define LOCK2_NULL nullptr
#else
#define LOCK2_BEGIN_C
#define LOCK2_END_C
#define LOCK2_NULL NULL
#endif

/* Only the shared library exports anything, so two plugins that link the static one each keep their own copy. */
#ifndef LOCK2_API
#if defined(LOCK2_BUILDING_SHARED) && defined(_WIN32)
#define LOCK2_API __declspec(dllexport)
#elif defined(LOCK2_BUILDING_SHARED)
#define LOCK2_API __attribute__((visibility("default")))
#else
#define LOCK2_API
#endif
#endif

#if defined(__SANITIZE_THREAD__)
#define LOCK2_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define LOCK2_THREAD_SANITIZER
#endif
#endif

/* The settings that change what an inline function does. Files of one program may differ in them. */
#ifdef NDEBUG
#define LOCK2_TAG_NDEBUG "_ndebug"
#else
#define LOCK2_TAG_NDEBUG ""
#endif
#ifdef LOCK2_CHECKED
#define LOCK2_TAG_CHECKED "_checked"
#else
#define LOCK2_TAG_CHECKED ""
#endif
#if !defined(LOCK2_THREAD_SANITIZER)
#define LOCK2_TAG_TSAN ""
#elif defined(LOCK2_NO_TSAN_ANNOTATIONS)
#define LOCK2_TAG_TSAN "_bare_tsan"
#else
#define LOCK2_TAG_TSAN "_tsan"
#endif
#define LOCK2_SETTINGS_TAG __attribute__((abi_tag("lock2" LOCK2_TAG_NDEBUG LOCK2_TAG_CHECKED LOCK2_TAG_TSAN)))

/* A function that the library does not export. In C++ it cannot be static, or no module could export a class that
 * calls it. So its symbol names the settings, and is hidden: the linker merges only equal copies, within one plugin. */
#if !defined(__cplusplus)
#define LOCK2_HELPER static inline
#elif !defined(__GNUC__)
#define LOCK2_HELPER extern "C++" inline
#elif defined(_WIN32) || defined(__CYGWIN__)
#define LOCK2_HELPER extern "C++" LOCK2_SETTINGS_TAG inline
#else
#define LOCK2_HELPER extern "C++" LOCK2_SETTINGS_TAG __attribute__((visibility("hidden"))) inline
#endif

/* A fast path: inlined into callers, and compiled once more as a symbol for other languages. */
#ifdef LOCK2_DEFINE_EXPORTS
#define LOCK2_INLINE LOCK2_API
#else
#define LOCK2_INLINE LOCK2_HELPER
#endif

#if defined(__GNUC__) || defined(__clang__)
#define LOCK2_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LOCK2_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOCK2_NORETURN __attribute__((noreturn))
#define LOCK2_NOINLINE __attribute__((noinline))
#define LOCK2_COLD __attribute__((cold)) /* Seldom run, so compiled for size. */
#define LOCK2_FORCE_INLINE __attribute__((always_inline)) inline
#define LOCK2_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define LOCK2_LIKELY(condition) (condition)
#define LOCK2_UNLIKELY(condition) (condition)
#define LOCK2_NORETURN __declspec(noreturn)
#define LOCK2_NOINLINE __declspec(noinline)
#define LOCK2_COLD
#define LOCK2_FORCE_INLINE __forceinline
#define LOCK2_ALIGNED(bytes) __declspec(align(bytes))
#endif

/* Always inlined: a memory order that is not a constant would be compiled as sequentially consistent. */
#if defined(__GNUC__) || defined(__clang__)
#define LOCK2_ATOMIC_INLINE LOCK2_HELPER __attribute__((always_inline, unused))
#elif defined(__cplusplus)
#define LOCK2_ATOMIC_INLINE extern "C++" __forceinline
#else
#define LOCK2_ATOMIC_INLINE static __forceinline
#endif

/* A LOCK2_INLINE function that is inlined in a debug build too. */
#ifdef LOCK2_DEFINE_EXPORTS
#define LOCK2_FAST LOCK2_API
#else
#define LOCK2_FAST LOCK2_ATOMIC_INLINE
#endif

/* Clang's thread-safety analysis (-Wthread-safety). */
#ifdef __clang__
#define LOCK2_TSA(attribute) __attribute__((attribute))
#else
#define LOCK2_TSA(attribute)
#endif
#define LOCK2_CAPABILITY(name) LOCK2_TSA(capability(name))
#define LOCK2_GUARDED_BY(lock) LOCK2_TSA(guarded_by(lock))
#define LOCK2_REQUIRES(...) LOCK2_TSA(requires_capability(__VA_ARGS__))
#define LOCK2_REQUIRES_SHARED(...) LOCK2_TSA(requires_shared_capability(__VA_ARGS__))
#define LOCK2_UNCHECKED LOCK2_TSA(no_thread_safety_analysis)
#define LOCK2_ACQUIRES(...) LOCK2_TSA(acquire_capability(__VA_ARGS__)) LOCK2_UNCHECKED
#define LOCK2_ACQUIRES_SHARED(...) LOCK2_TSA(acquire_shared_capability(__VA_ARGS__)) LOCK2_UNCHECKED
#define LOCK2_TRY_ACQUIRES(...) LOCK2_TSA(try_acquire_capability(__VA_ARGS__)) LOCK2_UNCHECKED
#define LOCK2_TRY_ACQUIRES_SHARED(...) LOCK2_TSA(try_acquire_shared_capability(__VA_ARGS__)) LOCK2_UNCHECKED
#define LOCK2_RELEASES(...) LOCK2_TSA(release_capability(__VA_ARGS__)) LOCK2_UNCHECKED
#define LOCK2_RELEASES_SHARED(...) LOCK2_TSA(release_shared_capability(__VA_ARGS__)) LOCK2_UNCHECKED

LOCK2_BEGIN_C

/* Prints "lock2: MESSAGE" on standard error and aborts. */
LOCK2_API LOCK2_NORETURN void lock2_fatal(const char *message);

LOCK2_END_C

#endif
