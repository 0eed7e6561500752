/* This header wraps the extensions of GCC and Clang that the library relies on, and defines a few
 * small helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(size_t) == 8 && sizeof(long) == 8, "armci-rma needs an LP64 system");

#define ARX_INLINE static inline __attribute__((always_inline))
#define ARX_NOINLINE __attribute__((noinline))
/* ARX_FLATTEN makes the compiler inline every call within the marked function. */
#define ARX_FLATTEN __attribute__((flatten))
#define ARX_COLD __attribute__((cold, noinline))
#define ARX_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define ARX_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ARX_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* ARX_EXTERN and ARX_THREAD_LOCAL declare global variables that are cheap to access. With hidden
 * visibility and the initial-exec model for thread-local storage, each access is a single
 * instruction, even in the shared library. */
#define ARX_EXTERN extern __attribute__((visibility("hidden")))
#define ARX_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* ARX_CONSTRUCTOR makes a function run before the program's own constructors, even in a static
 * link. The order matters because a constructor of the program may already start MPI. */
#define ARX_CONSTRUCTOR __attribute__((constructor(101)))

#define ARX_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ARX_KIB ((size_t)1 << 10)
#define ARX_MIB ((size_t)1 << 20)

/* ARX_CACHE_LINE is the longest cache line of any processor of the target architecture, so that one
 * build suits all such processors. On Arm, the A64FX has the longest line. */
#if defined(__aarch64__) || defined(__s390x__)
#define ARX_CACHE_LINE ((size_t)256)
#elif defined(__powerpc64__)
#define ARX_CACHE_LINE ((size_t)128)
#else
#define ARX_CACHE_LINE ((size_t)64)
#endif

static inline size_t arx_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t arx_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Rounds `value` up to a multiple of `unit`, which must be a power of two. */
static inline size_t arx_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

/* Mixes `word` into `hash` and returns the new hash. Pass 0 as `hash` for the first word. */
static inline uint64_t arx_hash_step(uint64_t hash, uint64_t word)
{
    return (hash ^ word ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t arx_hash_text(const char *text)
{
    uint64_t hash = 0;

    for (; *text != '\0'; text++)
        hash = arx_hash_step(hash, (unsigned char)*text);
    return hash;
}

static inline void arx_prefetch_for_write(const char *address)
{
#if defined(__x86_64__)
    /* Use inline assembly, because __builtin_prefetch emits prefetchw only with -mprfchw, although
     * every x86-64 processor accepts the instruction. */
    __asm__("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Tells the processor that the caller is waiting in a spin loop. */
static inline void arx_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    /* Use "isb" to pause briefly. The usual instruction, "yield", does nothing on cores without
     * hardware threads, such as Neoverse and A64FX. */
    __asm__ volatile("isb");
#elif defined(__powerpc64__)
    /* Lower this hardware thread's priority for a moment, then restore it. */
    __asm__ volatile("or 1,1,1\n\tor 2,2,2");
#endif
}
