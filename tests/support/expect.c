#include "expect.h"

#include <signal.h>
#include <unistd.h>

atomic_long expectations_met;
char test_context[256];

static _Thread_local uint64_t random_state;

void expectation_failed(const char *file, int line, const char *text, double got, double wanted)
{
    fprintf(stderr, "FAILED %s:%d: %s (%.17g, not %.17g) %s\n", file, line, text, got, wanted,
            test_context);
    fflush(NULL);
    /* Every launcher ends the other ranks when one is killed. */
    usleep(50000);
    raise(SIGKILL);
    _exit(1);
}

int report_success(long expectations)
{
    printf("PASSED %ld checks\n", expectations);
    fflush(stdout);
    return 0;
}

void random_seed(uint64_t seed)
{
    random_state = seed * UINT64_C(0x9e3779b97f4a7c15);
}

long random_below(long bound)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (long)((random_state >> 24) % (uint64_t)bound);
}

void *new_array(long count, size_t size)
{
    void *array = calloc(count > 0 ? (size_t)count : 1, size);

    if (array == NULL)
        expectation_failed(__FILE__, __LINE__, "calloc", 0, (double)count);
    return array;
}
