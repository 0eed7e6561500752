#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "two_cores.h"
#include "harness.h"

#include <dirent.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LATENCY_SAMPLES 9
#define TRIPS_PER_SAMPLE 50

struct process {
    char machine[96]; /* process ids mean the same only where this is the same */
    pid_t id;
    int is_on_first_node;
};

static struct process *processes;
static int process_count;
static cpu_set_t allowed;

static bool describe(struct process *self)
{
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    const bool is_known = boot != NULL && fread(self->machine, 1, 36, boot) == 36 &&
                          readlink("/proc/self/ns/pid", self->machine + 36, 50) > 0;
    MPI_Comm node;
    int first;

    if (boot != NULL)
        fclose(boot);
    MPI_Comm_rank(MPI_COMM_WORLD, &first);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    self->id = getpid();
    self->is_on_first_node = first == 0;
    return is_known;
}

bool two_cores_start(void)
{
    struct process self = {.id = 0};
    int works = describe(&self);

    sched_getaffinity(0, sizeof allowed, &allowed);
    MPI_Comm_size(MPI_COMM_WORLD, &process_count);
    processes = calloc((size_t)process_count, sizeof *processes);
    if (processes == NULL)
        return false;
    MPI_Allgather(&self, sizeof self, MPI_BYTE, processes, sizeof self, MPI_BYTE, MPI_COMM_WORLD);
    works &= strcmp(self.machine, processes[0].machine) == 0 && CPU_COUNT(&allowed) >= 2;
    MPI_Allreduce(MPI_IN_PLACE, &works, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return works;
}

static void bind_to(pid_t id, int core)
{
    cpu_set_t set = allowed;

    for (size_t processor = 0, seen = 0; core >= 0 && processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &allowed) && seen++ != (size_t)core)
            CPU_CLR(processor, &set);
    sched_setaffinity(id, sizeof set, &set);
}

/* A server thread must stay on its own node's core, as it would on a real node. */
static void bind_threads_to(pid_t id, int core)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task", (int)id);
    DIR *threads = opendir(path);

    if (threads == NULL)
        return;
    for (const struct dirent *thread; (thread = readdir(threads)) != NULL;)
        if (thread->d_name[0] != '.')
            bind_to((pid_t)strtol(thread->d_name, NULL, 10), core);
    closedir(threads);
}

void two_cores_bind_all(void)
{
    for (int rank = 0; rank < process_count; rank++)
        bind_threads_to(processes[rank].id, rank > 0);
}

void two_cores_move_to(int core)
{
    if (process_count > 0)
        bind_to(0, core);
}

void two_cores_pause_neighbours(bool pauses)
{
    for (int rank = 1; rank < process_count; rank++)
        if (processes[rank].is_on_first_node)
            kill(processes[rank].id, pauses ? SIGSTOP : SIGCONT);
}

/* The two threads take turns to increment this counter: the caller makes it odd, the echo even. */
static _Alignas(128) atomic_int turn;

static void wait_for_turn(int wanted)
{
    while (atomic_load_explicit(&turn, memory_order_acquire) != wanted)
        continue;
}

static void *echo(void *unused)
{
    bind_to(0, 1);
    for (int trip = 0; trip < LATENCY_SAMPLES * TRIPS_PER_SAMPLE; trip++) {
        atomic_store_explicit(&turn, 2 * trip, memory_order_release);
        wait_for_turn(2 * trip + 1);
    }
    atomic_store(&turn, 2 * LATENCY_SAMPLES * TRIPS_PER_SAMPLE);
    return unused;
}

double two_cores_latency(void)
{
    double times[LATENCY_SAMPLES];
    pthread_t thread;

    atomic_store(&turn, -1);
    if (process_count == 0 || pthread_create(&thread, NULL, echo, NULL) != 0)
        return 0;
    /* The new thread starts on this core, and needs a moment of it to move to the other. */
    while (atomic_load(&turn) != 0)
        sched_yield();
    for (int sample = 0, trip = 0; sample < LATENCY_SAMPLES; sample++) {
        const double began = MPI_Wtime();

        for (int i = 0; i < TRIPS_PER_SAMPLE; i++, trip++) {
            atomic_store_explicit(&turn, 2 * trip + 1, memory_order_release);
            wait_for_turn(2 * trip + 2);
        }
        times[sample] = (MPI_Wtime() - began) / TRIPS_PER_SAMPLE;
    }
    pthread_join(thread, NULL);
    return bench_median(times, LATENCY_SAMPLES);
}
