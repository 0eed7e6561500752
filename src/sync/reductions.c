#include "sync/reductions.h"

#include "sync/barrier.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* What is done to each value before the reduction. */
enum preparation { KEEP_VALUE, TAKE_ABSOLUTE_VALUE, CONVERT_TO_BOOLEAN };

struct reduction {
    const char *name;
    MPI_Op op;
    enum preparation preparation;
    bool integers_only;
};

union number {
    int as_int;
    long as_long;
    float as_float;
    double as_double;
};

static MPI_Datatype mpi_type_of(enum arx_reduction_type type)
{
    const MPI_Datatype types[ARX_NUMBER_TYPE_COUNT] = {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_FLOAT,
                                                       MPI_DOUBLE};

    return types[type];
}

static size_t size_of(enum arx_reduction_type type)
{
    return type == ARX_NUMBER_INT || type == ARX_NUMBER_FLOAT ? 4 : 8;
}

/* Returns the reduction that an ARMCI operator name stands for. Only the beginning of `name` is
 * compared, because Fortran passes strings without a terminating zero. */
static struct reduction find_reduction(const char *name)
{
    const struct reduction reductions[] = {
        {"+", MPI_SUM, KEEP_VALUE, false},
        {"*", MPI_PROD, KEEP_VALUE, false},
        {"max", MPI_MAX, KEEP_VALUE, false},
        {"min", MPI_MIN, KEEP_VALUE, false},
        {"absmax", MPI_MAX, TAKE_ABSOLUTE_VALUE, false},
        {"absmin", MPI_MIN, TAKE_ABSOLUTE_VALUE, false},
        {"&&", MPI_LAND, CONVERT_TO_BOOLEAN, true},
        {"land", MPI_LAND, CONVERT_TO_BOOLEAN, true},
        {"||", MPI_LOR, CONVERT_TO_BOOLEAN, true},
        {"lor", MPI_LOR, CONVERT_TO_BOOLEAN, true},
        {"&", MPI_BAND, KEEP_VALUE, true},
        {"band", MPI_BAND, KEEP_VALUE, true},
        {"|", MPI_BOR, KEEP_VALUE, true},
        {"bor", MPI_BOR, KEEP_VALUE, true},
        {"or", MPI_BOR, KEEP_VALUE, true},
    };

    arx_require_pointer(name, "op");
    while (*name == ' ')
        name++;
    for (size_t i = 0; i < ARX_COUNT_OF(reductions); i++)
        if (strncasecmp(name, reductions[i].name, strlen(reductions[i].name)) == 0)
            return reductions[i];
    arx_fail("op is \"%.16s\", but must be +, *, max, min, absmax, absmin, &&, ||, & or |", name);
}

/* Replaces a value by its absolute value, or by 0 or 1 for a logical operator, before the
 * reduction. A user-defined MPI operator could not do this, because MPI never calls the operator
 * when there is only one rank. */
static void prepare_value(char *value, enum arx_reduction_type type, enum preparation preparation)
{
    union number n;

    memcpy(&n, value, size_of(type));
    if (type == ARX_NUMBER_FLOAT)
        n.as_float = fabsf(n.as_float);
    else if (type == ARX_NUMBER_DOUBLE)
        n.as_double = fabs(n.as_double);
    else if (type == ARX_NUMBER_INT && preparation == CONVERT_TO_BOOLEAN)
        n.as_int = n.as_int != 0;
    else if (type == ARX_NUMBER_INT)
        n.as_int = n.as_int < 0 ? (int)-(unsigned)n.as_int : n.as_int;
    else if (preparation == CONVERT_TO_BOOLEAN)
        n.as_long = n.as_long != 0;
    else
        n.as_long = n.as_long < 0 ? (long)-(unsigned long)n.as_long : n.as_long;
    memcpy(value, &n, size_of(type));
}

static void allreduce(struct arx_participants ranks, void *values, int count, size_t bytes,
                      MPI_Datatype type, MPI_Op op)
{
    if (ranks.group != NULL)
        arx_allreduce(ranks.group, values, count, bytes, type, op);
    else
        ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, values, count, type, op, ranks.comm);
}

void arx_collective_broadcast(struct arx_participants ranks, void *data, int bytes, int root)
{
    if (ranks.group != NULL)
        arx_broadcast(ranks.group, data, (size_t)bytes, root);
    else
        ARX_MPI_COLLECTIVE(MPI_Bcast, data, bytes, MPI_BYTE, root, ranks.comm);
}

void arx_collective_allreduce(struct arx_participants ranks, void *values, int count,
                              const char *op, enum arx_reduction_type type)
{
    const struct reduction reduction = find_reduction(op);
    const size_t length = arx_require_size(count, "n");

    if (reduction.integers_only && type >= ARX_NUMBER_FLOAT)
        arx_fail("op is \"%s\", which takes only integers", reduction.name);
    if (ranks.comm == MPI_COMM_NULL)
        return;
    if (length > 0)
        arx_require_pointer(values, "x");
    for (size_t i = 0; i < length && reduction.preparation != KEEP_VALUE; i++)
        prepare_value((char *)values + i * size_of(type), type, reduction.preparation);
    allreduce(ranks, values, count, length * size_of(type), mpi_type_of(type), reduction.op);
}

/* Converts a key of any type to a long that sorts in the same order, so that one MPI_MINLOC
 * serves for all types. */
static long sort_key_of(const void *key, enum arx_reduction_type type)
{
    union number n;

    memcpy(&n, key, size_of(type));
    if (type == ARX_NUMBER_INT)
        return n.as_int;
    if (type < ARX_NUMBER_FLOAT)
        return n.as_long;
    const double real = type == ARX_NUMBER_FLOAT ? (double)n.as_float : n.as_double;
    n.as_double = fabs(real);
    return real < 0 ? -n.as_long : n.as_long;
}

void arx_collective_select(struct arx_participants ranks, void *record, int bytes, const char *op,
                           enum arx_reduction_type type, bool contribute)
{
    const struct reduction reduction = find_reduction(op);
    struct {
        long sort_key;
        int rank;
    } best = {LONG_MAX, INT_MAX};

    if (reduction.preparation != KEEP_VALUE || (reduction.op != MPI_MIN && reduction.op != MPI_MAX))
        arx_fail("op is \"%s\", but must be min or max", reduction.name);
    if (arx_require_size(bytes, "nbytes") < size_of(type))
        arx_fail("nbytes is %d, which is less than the key's %zu", bytes, size_of(type));
    if (ranks.comm == MPI_COMM_NULL)
        return;
    arx_require_pointer(record, "x");
    if (contribute) {
        const long sort_key = sort_key_of(record, type);

        best.sort_key = reduction.op == MPI_MIN ? sort_key : ~sort_key;
        ARX_MPI(MPI_Comm_rank, ranks.comm, &best.rank);
    }
    allreduce(ranks, &best, 1, sizeof best, MPI_LONG_INT, MPI_MINLOC);
    if (best.rank != INT_MAX)
        arx_collective_broadcast(ranks, record, bytes, best.rank);
}
