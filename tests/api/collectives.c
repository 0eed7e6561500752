/* The armci_msg collectives: every operator and type, in every scope. */
#include "job.h"

static char *const operators[] = {"+",  "*",   "max", "min",  "absmax", "absmin", "&&", "land",
                                  "||", "lor", "&",   "band", "|",      "bor",    "or"};
enum { REAL_OPERATORS = 6, TYPES = 5 };

union number {
    int i;
    long l;
    long long ll;
    float f;
    double d;
};

static int domain_size;

static union number number_of(int type, long value)
{
    if (type == ARMCI_INT)
        return (union number){.i = (int)value};
    if (type == ARMCI_FLOAT)
        return (union number){.f = (float)value};
    return type == ARMCI_DOUBLE ? (union number){.d = (double)value} : (union number){.l = value};
}

static double value_of(int type, union number n)
{
    return type == ARMCI_INT      ? n.i
           : type == ARMCI_FLOAT  ? n.f
           : type == ARMCI_DOUBLE ? n.d
                                  : (double)n.l;
}

/* Products stay small however many ranks there are. */
static long contribution(int rank)
{
    static const long values[] = {-6, 3, -2, 14};

    return rank < COUNT_OF(values) ? values[rank] : 1;
}

static bool takes_part(int scope, int rank)
{
    if (scope == SCOPE_NODE)
        return rank / domain_size == me / domain_size;
    return scope == SCOPE_ALL || rank % domain_size == 0;
}

static long prepared(int op, long value)
{
    return op == 4 || op == 5 ? labs(value) : op >= 6 && op <= 9 ? value != 0 : value;
}

static long combined(int op, long a, long b)
{
    const long larger = a > b ? a : b;
    const long results[] = {a + b,          a * b, larger, a + b - larger, larger,
                            a + b - larger, a & b, a & b,  a | b,          a | b,
                            a & b,          a & b, a | b,  a | b,          a | b};

    return results[op];
}

static long expected(int scope, int op)
{
    long result = contribution(me);
    bool is_first = true;

    for (int rank = 0; rank < nproc && takes_part(scope, me); rank++)
        if (takes_part(scope, rank)) {
            const long value = prepared(op, contribution(rank));

            result = is_first ? value : combined(op, result, value);
            is_first = false;
        }
    return result;
}

static void test_gop(int scope, int type, int op, ARMCI_Group *world)
{
    static const int legacy_scopes[] = {333, 337, 339};
    static const int legacy_types[] = {-99, -101, -102, -306, -307};
    union number x = number_of(type, contribution(me));

    snprintf(test_context, sizeof test_context, "scope %d, type %d, %s", scope, type,
             operators[op]);
    if ((type + op) % 3 == 0)
        armci_msg_gop_scope(scope, &x, 1, operators[op], type);
    else if ((type + op) % 3 == 1)
        armci_msg_reduce_scope(legacy_scopes[scope], &x, 1, operators[op], legacy_types[type]);
    else
        armci_msg_group_gop_scope(scope, &x, 1, operators[op], type, world);
    EXPECT_EQ(value_of(type, x), expected(scope, op));
}

#define TEST_TYPED(letters, T)                                            \
    do {                                                                  \
        T x[6];                                                           \
        for (int i = 0; i < 6; i++)                                       \
            x[i] = (T)contribution(me);                                   \
        armci_msg_##letters##gop(x, 2, "absmax");                         \
        armci_msg_group_##letters##gop(x + 2, 1, " MIN and more", world); \
        armci_msg_clus_##letters##gop(x + 3, 2, "+");                     \
        EXPECT(x[0] == x[1] && x[1] == (T)expected(SCOPE_ALL, 4));        \
        EXPECT_EQ(x[2], expected(SCOPE_ALL, 3));                          \
        EXPECT(x[3] == x[4] && x[4] == (T)expected(SCOPE_NODE, 0));       \
        EXPECT_EQ(x[5], contribution(me));                                \
    } while (0)

static void test_typed_gops(ARMCI_Group *world)
{
    int truths[] = {me != nproc - 1, me == nproc - 1};

    TEST_TYPED(i, int);
    TEST_TYPED(l, long);
    TEST_TYPED(ll, long long);
    TEST_TYPED(f, float);
    TEST_TYPED(d, double);
    armci_msg_reduce(&truths[0], 1, "&&", ARMCI_INT);
    armci_msg_reduce(&truths[1], 1, "||", ARMCI_INT);
    EXPECT(truths[0] == 0 && truths[1] == 1);
}

/* The lowest rank of the scope abstains, with a key that would win. */
static void test_selection(int scope, int type, char *op)
{
    const long sign = strcmp(op, "max") == 0 ? 1 : -1;
    const int abstainer = scope == SCOPE_NODE ? me - me % domain_size : 0;
    struct {
        union number key;
        int rank;
    } record = {number_of(type, me == abstainer ? 99 * sign : contribution(me) / 3), me};
    int winner = -1;

    for (int rank = 0; rank < nproc && takes_part(scope, me); rank++)
        if (takes_part(scope, rank) && rank != abstainer &&
            (winner < 0 || sign * (contribution(rank) / 3) > sign * (contribution(winner) / 3)))
            winner = rank;
    if (scope == SCOPE_ALL)
        armci_msg_sel(&record, sizeof record, op, type, me != abstainer);
    else
        armci_msg_sel_scope(scope, &record, sizeof record, op, type, me != abstainer);
    EXPECT_EQ(record.rank, winner < 0 ? me : winner);
}

static void test_broadcasts(ARMCI_Group *world)
{
    const int master = me - me % domain_size;
    const int last_master = nproc - domain_size;
    int x[7] = {me, me, me, me, me, me, me};
    ARMCI_Group reversed;

    ARMCIX_Group_split(world, 0, -me, &reversed);
    armci_msg_bcast(&x[0], sizeof(int), nproc - 1);
    armci_msg_brdcst(&x[1], sizeof(int), 0);
    armci_msg_bcast_scope(SCOPE_NODE, &x[2], sizeof(int), master + domain_size - 1);
    armci_msg_bcast_scope(SCOPE_MASTERS, &x[3], sizeof(int), last_master);
    armci_msg_clus_brdcst(&x[4], sizeof(int));
    armci_msg_group_bcast_scope(SCOPE_ALL, &x[5], sizeof(int), 0, &reversed);
    armci_grp_clus_brdcst(&x[6], sizeof(int), 0, (nproc + 1) / 2, &reversed);
    EXPECT(x[0] == nproc - 1 && x[1] == 0 && x[2] == master + domain_size - 1);
    EXPECT_EQ(x[3], me == master ? last_master : me);
    EXPECT(x[4] == master && x[5] == 0);
    EXPECT_EQ(x[6], me >= nproc / 2 ? nproc - 1 : me);

    void **addresses = new_array(nproc, sizeof *addresses);
    addresses[nproc - 1 - me] = operators[me % 2];
    const void *mine = operators[me % 2];
    armci_exchange_address_grp(addresses, nproc, &reversed);
    MPI_Bcast((void *)&mine, sizeof mine, MPI_BYTE, 0, job_world);
    EXPECT(addresses[nproc - 1] == mine);
    free(addresses);
    ARMCI_Group_free(&reversed);
}

static void test_tree(int scope)
{
    const int spacing = scope == SCOPE_MASTERS ? domain_size : 1;
    const int first = scope == SCOPE_NODE ? me - me % domain_size : 0;
    const int count = scope == SCOPE_NODE ? domain_size : nproc / spacing;
    const int index = (me - first) / spacing;
    int root;
    int up;
    int children[2];

    armci_msg_bintree(scope, &root, &up, &children[0], &children[1]);
    EXPECT_EQ(root, first);
    EXPECT_EQ(up, takes_part(scope, me) ? first + (index - 1) / 2 * spacing : -1);
    for (int side = 0; side < 2; side++) {
        const int child = 2 * index + 1 + side;

        EXPECT_EQ(children[side],
                  takes_part(scope, me) && child < count ? first + child * spacing : -1);
    }
}

static void test_messages(void)
{
    enum { LONG_MESSAGE = 300000 };
    char *text = new_array(LONG_MESSAGE, 1);
    int number = me;
    int length = 0;

    /* Too long for MPI to buffer, and received out of order by tag. */
    text[LONG_MESSAGE - 1] = 'x';
    armci_msg_snd(5, text, LONG_MESSAGE, me);
    armci_msg_snd(6, NULL, 0, me);
    text[LONG_MESSAGE - 1] = 0;
    EXPECT(armci_msg_rcvany(6, text, 9, &length) == me && length == 0);
    armci_msg_rcv(5, text, LONG_MESSAGE, &length, me);
    EXPECT(length == LONG_MESSAGE && text[LONG_MESSAGE - 1] == 'x');

    if (me == 0)
        armci_msg_snd(7, &me, sizeof me, next);
    EXPECT_EQ(armci_msg_rcvany(7, &number, sizeof number, NULL), previous);
    if (me != 0)
        armci_msg_snd(7, &me, sizeof me, next);
    EXPECT_EQ(number, previous);
    free(text);
}

/* Plain stores before a barrier are seen by a neighbour's plain loads after it. */
static void test_barriers_order_memory(ARMCI_Group *world)
{
    void **bases = shared_new(sizeof(long));
    const int neighbour = me - me % domain_size + (me + 1) % domain_size;

    for (long round = 1; round <= job_rounds(300); round++) {
        *LONGS(bases[me]) = round;
        armci_msg_barrier();
        EXPECT_EQ(*LONGS(bases[neighbour]), round);
        armci_msg_group_barrier(world);
    }
    shared_free(bases);
}

enum { COLLECTIVES = 12 };

static void run_collective(int which, ARMCI_Group *world)
{
    static long data[1024];
    void **addresses = new_array(nproc, sizeof *addresses);

    switch (which) {
    case 0:
        armci_msg_barrier();
        break;
    case 1:
        armci_msg_group_barrier(world);
        break;
    case 2:
        ARMCIX_Group_barrier(world);
        break;
    case 3:
        armci_msg_bcast(data, 8, 0);
        break;
    case 4:
        armci_msg_bcast(data, sizeof data, 0);
        break;
    case 5:
        armci_msg_brdcst(data, 0, 0);
        break;
    case 6:
        armci_msg_group_bcast_scope(SCOPE_ALL, data, 100, 0, world);
        break;
    case 7:
        armci_msg_lgop(data, 1, "+");
        break;
    case 8:
        armci_msg_group_lgop(data, COUNT_OF(data), "max", world);
        break;
    case 9:
        armci_msg_lgop(data, 0, "+");
        break;
    case 10:
        armci_msg_sel(data, 16, "min", ARMCI_LONG, me == 0);
        break;
    default:
        armci_exchange_address(addresses, nproc);
    }
    free(addresses);
}

/* As in NWChem's restart of molecular dynamics: one rank writes, all pass a collective, and each
 * reads its own part. The last rank is the writer, so that it is never the root of a broadcast. */
static void test_collectives_complete_operations(ARMCI_Group *world)
{
    void **bases = shared_new(2 * sizeof(long));

    for (long round = 1; round <= 3L * COLLECTIVES; round++) {
        snprintf(test_context, sizeof test_context, "collective %ld", round % COLLECTIVES);
        for (int proc = 0; me == nproc - 1 && proc < nproc; proc++) {
            accumulate_long(1, LONGS(bases[proc]) + 1, proc);
            ARMCI_NbPutValueLong(round, bases[proc], proc, NULL);
        }
        run_collective((int)(round % COLLECTIVES), world);
        EXPECT(LONGS(bases[me])[0] == round && LONGS(bases[me])[1] == round);
        MPI_Barrier(job_world);
    }
    shared_free(bases);
}

/* Lengths on both sides of each limit: in a pair's cache line, in shared memory, and by MPI. Groups
 * of every size take turns, since they share that memory. */
static void test_lengths_in_groups(ARMCI_Group *world)
{
    static const int lengths[] = {1, 3, 4, 256, 257};

    for (int size = nproc; size > 0 && size > nproc - 3; size--) {
        ARMCI_Group group;

        ARMCIX_Group_split(world, me < size, -me, &group);
        const int first = me < size ? 0 : size;
        const int members = group.size;

        for (int i = 0; i < COUNT_OF(lengths); i++) {
            double sums[258];
            char text[8 * 258];
            const int length = lengths[i];

            for (int k = 0; k <= length; k++)
                sums[k] = k + me - first;
            memset(text, me + 1, sizeof text);
            armci_msg_group_dgop(sums, length, "+", &group);
            armci_msg_bcast(text, 8 * length - 3, nproc - 1);
            for (int k = 0; k < length; k++)
                EXPECT_EQ(sums[k], members * k + members * (members - 1) / 2);
            EXPECT_EQ(sums[length], length + me - first);
            EXPECT(text[0] == nproc && text[8 * length - 4] == nproc &&
                   text[8 * length - 3] == me + 1);
        }
        ARMCI_Group_free(&group);
    }
}

/* Without Global Arrays, the default group is only the parent of new groups. */
static void test_default_group_is_not_followed(ARMCI_Group *world)
{
    ARMCI_Group alone;
    int count = 1;

    ARMCI_Group_create(1, &me, &alone);
    ARMCI_Group_set_default(&alone);
    armci_msg_igop(&count, 1, "+");
    EXPECT_EQ(count, nproc);
    ARMCI_Group_set_default(world);
    ARMCI_Group_free(&alone);
}

int main(void)
{
    ARMCI_Group world;

    job_start();
    ARMCI_Group_get_world(&world);
    domain_size = armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1);
    for (int scope = SCOPE_ALL; scope <= SCOPE_MASTERS; scope++) {
        for (int type = 0; type < TYPES; type++) {
            for (int op = 0; op < (type < ARMCI_FLOAT ? COUNT_OF(operators) : REAL_OPERATORS); op++)
                test_gop(scope, type, op, &world);
            test_selection(scope, type, "min");
            test_selection(scope, type, "max");
        }
        test_tree(scope);
    }
    test_typed_gops(&world);
    test_broadcasts(&world);
    test_messages();
    test_barriers_order_memory(&world);
    test_collectives_complete_operations(&world);
    test_lengths_in_groups(&world);
    test_default_group_is_not_followed(&world);
    return job_finish();
}
