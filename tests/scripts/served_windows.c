/* Windows that are handed to a server, which each rank plays for itself. */
#include "job.h"
#include "memory/window.h"
#include "os/pages.h"
#include "procs/group.h"

#include <sys/mman.h>

static char *served;
static size_t served_length;
static bool refuses;

static bool attach(struct arx_window_part part, uint32_t *key, struct arx_reason *why)
{
    if (refuses)
        return arx_reason_set(why, "the server refuses");
    served = mmap(NULL, part.length, PROT_READ | PROT_WRITE, MAP_SHARED, part.descriptor,
                  (off_t)part.file_offset);
    EXPECT(served != MAP_FAILED);
    served_length = part.length;
    *key = 100 + (uint32_t)me;
    return true;
}

static void detach(uint32_t key)
{
    EXPECT_EQ(key, 100 + me);
    EXPECT_EQ(munmap(served, served_length), 0);
    served = NULL;
}

static const struct arx_window_server server = {attach, detach};

static void test_kind(struct arx_window_kind kind)
{
    size_t *sizes = new_array(nproc, sizeof *sizes);
    struct arx_window window = {.group = arx_world.group, .server = &server};
    struct arx_reason why;

    snprintf(test_context, sizeof test_context, "%s", arx_window_kind_name(kind));
    for (int rank = 0; rank < nproc; rank++)
        sizes[rank] = (size_t)(rank + 1) * arx_page_size();
    refuses = me == nproc - 1;
    EXPECT(!arx_window_open(&window, kind, sizes[me], &why));
    EXPECT(strcmp(why.text, "the server refuses") == 0 && served == NULL);

    refuses = false;
    EXPECT(arx_window_open(&window, kind, sizes[me], &why));
    EXPECT_EQ(window.rma != MPI_WIN_NULL, kind.has_rma);
    EXPECT_EQ(served_length, sizes[me] + arx_round_up_to_pages(ARX_WINDOW_TAIL_BYTES));
    served[sizes[me] - 1] = (char)(me + 1);
    ARMCI_Barrier();
    for (int rank = 0; rank < nproc; rank++) {
        const bool is_mapped =
            rank == me || (kind.is_shared && job_node_of(rank) == job_node_of(me));
        const char *part = (const char *)arx_window_member(&window, (size_t)rank)->base;

        EXPECT_EQ(arx_window_member(&window, (size_t)rank)->key, 100 + rank);
        EXPECT_EQ(arx_window_is_mapped(&window, rank), is_mapped);
        if (is_mapped)
            EXPECT_EQ(part[sizes[rank] - 1], rank + 1);
    }
    ARMCI_Barrier();
    arx_window_close(&window);
    EXPECT(served == NULL);
    free(sizes);
}

int main(void)
{
    job_start();
    for (int choice = 0; choice < 4; choice++)
        test_kind((struct arx_window_kind){
            .is_shared = choice & 1, .has_rma = choice & 2, .is_served = true});
    return job_finish();
}
