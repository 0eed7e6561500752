/* When a server answers the callers that wait for a mutex, and what it tells them. */
#include "server/waiters.h"
#include "channel/ticket.h"
#include "expect.h"

static struct arx_waiters waiters;
static atomic_long word;

static bool draw_ticket(int caller, double now)
{
    return arx_waiters_add(&waiters,
                           (struct arx_waiter){&word, atomic_fetch_add(&word, ARX_QUEUED_UNIT), now,
                                               .caller = caller});
}

static void expect_answer(double now, int caller, long ticket, bool is_admitted)
{
    struct arx_waiter due = {.caller = -1};

    EXPECT(arx_waiters_take_due(&waiters, now, &due));
    EXPECT_EQ(due.caller, caller);
    EXPECT_EQ(arx_ticket_drawn(due.reply), ticket);
    EXPECT_EQ(arx_ticket_holds_lock(due.reply, ticket), is_admitted);
    EXPECT(!arx_waiters_take_due(&waiters, now, &due));
}

static void test_turns(long first_ticket)
{
    struct arx_waiter due;

    word = first_ticket * ARX_SERVING_UNIT;
    EXPECT(!draw_ticket(0, 0));
    for (int caller = 1; caller <= 4; caller++)
        EXPECT(draw_ticket(caller, 0));
    for (int caller = 1; caller <= 4; caller++) {
        EXPECT(!arx_waiters_take_due(&waiters, 0, &due));
        word += ARX_TRYING_UNIT +
                arx_ticket_release_increment((first_ticket + caller - 1) % ARX_TICKET_MODULUS);
        EXPECT(!arx_waiters_take_due(&waiters, 0, &due));
        word -= ARX_TRYING_UNIT;
        expect_answer(0, caller, (first_ticket + caller) % ARX_TICKET_MODULUS, true);
    }
    EXPECT_EQ(waiters.count, 0);
}

static void test_limits(void)
{
    word = ARX_TRYING_UNIT;
    EXPECT(draw_ticket(7, 0));
    for (int i = 1; i < ARX_MAX_WAITERS; i++)
        EXPECT(draw_ticket(8, ARX_MAX_REPLY_DELAY_SECONDS));
    EXPECT(!draw_ticket(9, ARX_MAX_REPLY_DELAY_SECONDS));
    expect_answer(1.5 * ARX_MAX_REPLY_DELAY_SECONDS, 7, 0, false);
}

int main(void)
{
    test_turns(0);
    test_turns(ARX_TICKET_MODULUS - 2);
    test_limits();
    return report_success(expectations_met);
}
