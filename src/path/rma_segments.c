/* Vector transfers by RMA: sorted, rid of duplicates, and sent as a few indexed operations. */
#include "path/rma.h"

#include "base/settings.h"
#include "path/staging.h"
#include "procs/quirks.h"
#include "shape/kernels.h"
#include "shape/segments.h"

/* The segments that are sorted together. */
#define ROUND 4096

/* Fetching this much for nothing costs less than describing one more block. */
#define GAP_WORTH_FETCHING 64

/* Where the pieces of a staged get belong. It stands in the staging buffer, before the data. */
struct gathering {
    struct arx_unpacking unpacking;
    const char *data;
    size_t bytes;
    size_t count;
    struct arx_segment segments[]; /* with offsets into `data` */
};

/* Sorted segments that make one operation. */
struct batch {
    const struct arx_segment *segments;
    size_t count;
    size_t bytes;  /* of each segment */
    size_t packed; /* of the operation */
    int blocks;
    int lengths[ROUND];
    MPI_Aint displacements[ROUND];
};

static struct arx_segment round_segments[ROUND], spare_segments[ROUND];

/* Takes segments until the blocks or the bytes run out, and gives each its position in the packed
 * data. Neighbours join into one block, and duplicates share a position. */
static void fill_batch(struct batch *batch, size_t available, size_t *positions, size_t gap)
{
    const size_t origin = batch->segments[0].offset;
    size_t end = 0;
    size_t i;

    batch->packed = 0;
    batch->blocks = 0;
    for (i = 0; i < available; i++) {
        const size_t start = batch->segments[i].offset - origin;
        const bool joins = i > 0 && start <= end + gap;
        const size_t growth = joins ? start + batch->bytes - end : batch->bytes;

        if (batch->packed + growth > ARX_STAGING_PIECE ||
            (!joins && batch->blocks == arx_quirks.most_blocks))
            break;
        if (!joins) {
            batch->displacements[batch->blocks] = (MPI_Aint)start;
            batch->lengths[batch->blocks++] = 0;
        }
        batch->lengths[batch->blocks - 1] += (int)growth;
        batch->packed += growth;
        positions[i] = batch->packed - batch->bytes;
        end = start + batch->bytes;
    }
    batch->count = i;
}

static void unpack(const struct arx_unpacking *unpacking)
{
    const struct gathering *gathering = (const struct gathering *)unpacking;

    for (size_t i = 0; i < gathering->count; i++)
        arx_copy_row(gathering->segments[i].local, gathering->data + gathering->segments[i].offset,
                     gathering->bytes);
}

static struct gathering *stage_get(const struct batch *batch, const size_t *positions, void **data)
{
    const size_t header = arx_round_up(
        sizeof(struct gathering) + batch->count * sizeof(struct arx_segment), ARX_CACHE_LINE);
    struct gathering *gathering = arx_staging_take(header + batch->packed);

    *data = (char *)gathering + header;
    *gathering = (struct gathering){{NULL, unpack}, *data, batch->bytes, batch->count};
    for (size_t i = 0; i < batch->count; i++)
        gathering->segments[i] = (struct arx_segment){positions[i], batch->segments[i].local};
    return gathering;
}

/* The sort was stable, so of duplicate puts the last is copied last. */
static char *stage_write(const struct arx_rma *rma, const struct batch *batch,
                         const size_t *positions)
{
    char *data = arx_staging_take(batch->packed);

    if (rma->op == ARX_ACC)
        memset(data, 0, batch->packed);
    for (size_t i = 0; i < batch->count; i++)
        if (rma->op == ARX_ACC)
            arx_add_row(data + positions[i], batch->segments[i].local, batch->bytes, rma->scale);
        else
            arx_copy_row(data + positions[i], batch->segments[i].local, batch->bytes);
    return data;
}

static struct arx_layout describe_blocks(struct batch *batch, struct arx_element element)
{
    struct arx_layout layout = {.count = 1};
    bool is_even = true;

    if (batch->blocks == 1)
        return arx_layout_of_row(batch->packed, element);
    for (int block = 0; block < batch->blocks; block++) {
        batch->lengths[block] /= (int)element.size;
        is_even &= batch->lengths[block] == batch->lengths[0];
    }
    if (is_even)
        ARX_MPI(MPI_Type_create_hindexed_block, batch->blocks, batch->lengths[0],
                batch->displacements, element.type, &layout.type);
    else
        ARX_MPI(MPI_Type_create_hindexed, batch->blocks, batch->lengths, batch->displacements,
                element.type, &layout.type);
    ARX_MPI(MPI_Type_commit, &layout.type);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    return layout;
}

/* Returns how many of the sorted segments it took. */
static size_t move_batch(struct arx_rma *rma, const struct arx_segment *segments, size_t available,
                         size_t bytes)
{
    static size_t positions[ROUND];
    static struct batch batch;
    const struct arx_element element = arx_rma_element(rma);
    struct gathering *gathering = NULL;

    batch.segments = segments;
    batch.bytes = bytes;
    fill_batch(&batch, available, positions, rma->op == ARX_GET ? GAP_WORTH_FETCHING : 0);
    struct arx_rma_operation operation = {
        .is_staged = true,
        .origin_layout = arx_layout_of_row(batch.packed, element),
        .offset = segments[0].offset,
        .reach = arx_reach_of_row(segments[batch.count - 1].offset + bytes - segments[0].offset),
        .target_layout = describe_blocks(&batch, element)};

    arx_dirty_throttle();
    if (rma->op == ARX_GET)
        gathering = stage_get(&batch, positions, &operation.origin);
    else
        operation.origin = stage_write(rma, &batch, positions);
    struct arx_pending *record = arx_rma_issue(rma, &operation);
    if (gathering != NULL) {
        *record->last_unpacking = &gathering->unpacking;
        record->last_unpacking = &gathering->unpacking.next;
    }
    if (batch.blocks > 1)
        ARX_MPI(MPI_Type_free, &operation.target_layout.type);
    return batch.count;
}

static void move_one_by_one(struct arx_rma *rma, void *const *remote, void *const *local,
                            size_t count, size_t bytes, bool may_collide)
{
    struct arx_shape row;

    arx_shape_set_row(&row, bytes);
    for (size_t i = 0; i < count; i++) {
        arx_rma_move_shape(rma, arx_place_offset(&rma->place, remote[i]), local[i], &row);
        if (may_collide)
            arx_rma_separate(rma);
    }
}

static struct arx_segment *sort_by_address(void *const *keys, uintptr_t base, void *const *local,
                                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        round_segments[i] = (struct arx_segment){(uintptr_t)keys[i] - base, local[i]};
    return arx_segments_sort(round_segments, spare_segments, count);
}

/* Finds how the round's destinations overlap each other, and separates it from the rounds before
 * if it may overwrite what they wrote. */
static enum arx_overlap check_destinations(const struct arx_rma *rma,
                                           const struct arx_segment *sorted, uintptr_t base,
                                           size_t count, size_t bytes, struct arx_cover *covered)
{
    const uintptr_t low = base + sorted[0].offset;
    const uintptr_t high = base + sorted[count - 1].offset + bytes;

    if (low < covered->high && covered->low < high) {
        arx_rma_separate(rma);
        *covered = ARX_NOTHING_COVERED;
    }
    *covered = (struct arx_cover){arx_min(covered->low, low), arx_max(covered->high, high)};
    return arx_segments_overlap(sorted, count, bytes);
}

size_t arx_rma_move_segments(struct arx_rma *rma, void *const *remote, void *const *local,
                             size_t count, size_t bytes, struct arx_cover *covered)
{
    const struct arx_place *place = &rma->place;
    enum arx_overlap overlap = ARX_DISJOINT;
    size_t taken = 1;

    while (taken < arx_min(count, ROUND) &&
           arx_place_holds(place, remote[taken], arx_reach_of_row(bytes)))
        taken++;
    if (rma->op == ARX_GET)
        overlap = check_destinations(rma, sort_by_address(local, 0, local, taken), 0, taken, bytes,
                                     covered);
    const struct arx_segment *sorted = sort_by_address(remote, place->base, local, taken);
    if (rma->op != ARX_GET)
        overlap = check_destinations(rma, sorted, place->base, taken, bytes, covered);

    arx_dirty_order(rma->op, place, sorted[0].offset,
                    arx_reach_of_row(sorted[taken - 1].offset + bytes - sorted[0].offset));
    /* Sorting forgets the caller's order, which only duplicate writes keep. */
    const bool order_matters = overlap > (rma->op == ARX_GET ? ARX_DISJOINT : ARX_DUPLICATES);
    if (order_matters || bytes > ARX_STAGING_PIECE ||
        !arx_rma_may_use_datatypes(rma, arx_settings[ARX_IOV_METHOD], bytes))
        move_one_by_one(rma, remote, local, taken, bytes, overlap != ARX_DISJOINT);
    else
        for (size_t done = 0; done < taken;)
            done += move_batch(rma, sorted + done, taken - done, bytes);
    return taken;
}
