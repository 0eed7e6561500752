/* A server updates a word under the stripe locks that its owner takes, in each form of request. */
#include "channel/shm/shm.h"
#include "job.h"
#include "memory/lookup.h"
#include "turns.h"

#include <unistd.h>

#define STRIPE (64 * KIB)

/* The owner holds the lock of the word's last byte until the server has asked for it. */
static void expect_to_be_waited_for(char *word, long turn)
{
    const struct arx_region *region = arx_region_find(me, word, arx_byte_range_of_row(sizeof(long)),
                                                      &(struct arx_address_argument){"word", true});
    struct arx_stripe_lock *lock =
        arx_stripe_lock_at(arx_mapping_of(region, ARX_RMW).stripes,
                           arx_region_offset(region, word) + sizeof(long) - 1);
    const long before = arx_word_load(word, sizeof(long));

    arx_stripe_acquire(lock);
    give_turn(turn);
    while (!atomic_load(&lock->is_wanted)) {
        usleep(100);
        EXPECT_EQ(arx_word_load(word, sizeof(long)), before);
    }
    arx_stripe_release(lock);
    ARMCI_Barrier();
    EXPECT_EQ(arx_word_load(word, sizeof(long)), before + 1);
}

int main(void)
{
    static const long offsets[] = {0, STRIPE - 8, 2 * STRIPE, 3 * STRIPE - 4, 7 * STRIPE + 1};
    long turn = 0;

    job_start();
    turns_start();
    const int owner = nproc - 1;
    void **earlier = shared_new(3 * KIB);
    void **bases = shared_new(8 * STRIPE);

    for (int i = 0; i < 2 * COUNT_OF(offsets); i++) {
        void *word = (char *)bases[owner] + offsets[i / 2];

        if (me == owner) {
            expect_to_be_waited_for(word, ++turn);
            continue;
        }
        await_turn(++turn);
        if (i % 2 == 0)
            fetch_and_add(1, word, owner);
        else
            accumulate_long(1, word, owner);
        ARMCI_Barrier();
    }
    turns_finish();
    shared_free(bases);
    shared_free(earlier);
    return job_finish();
}
