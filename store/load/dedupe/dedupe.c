#include "load/dedupe/dedupe.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"

enum {
    ROWS_WORTH_THREADS = 1 << 16,
    SLICE_ROWS_MIN = 2048,
    SLICES_WANTED = 32,
    SAMPLE_ROWS_MIN = 4 * RANGES,
    /* Every supply of every tray may have a slab that is nearly empty. */
    BUDGET_WORTH_DIVIDING = 128 << 20,
};

void dedupe_init(struct dedupe *dedupe, struct budget *budget, int scratch_directory)
{
    *dedupe = (struct dedupe){0};
    tray_init(&dedupe->tray, budget, scratch_directory);
}

void dedupe_release(struct dedupe *dedupe)
{
    tournament_release(&dedupe->tournament);
    tray_release(&dedupe->tray);
    memory_free(dedupe->ranges);
    buffer_release(&dedupe->bound);
    dedupe->ranges = NULL;
    dedupe->has_sliced = false;
    dedupe->next = 0;
}

int dedupe_expect_many(struct dedupe *dedupe)
{
    struct tray *tray = &dedupe->tray;
    struct pile *sample = &tray->only;

    if (sample->count < SAMPLE_ROWS_MIN || tray->budget->for_rows < BUDGET_WORTH_DIVIDING)
        return 0;
    int err = pile_sort(sample, 1);
    if (err || sample->came_in_order)
        return err;

    dedupe->ranges = memory_new(sizeof *dedupe->ranges);
    if (!dedupe->ranges)
        return ENOMEM;
    ranges_init(dedupe->ranges, sample->items, sample->count);
    return tray_divide(tray, dedupe->ranges);
}

int dedupe_fork(const struct dedupe *dedupe, struct tray *tray)
{
    tray_init(tray, dedupe->tray.budget, dedupe->tray.runs.scratch.directory);
    return dedupe->ranges ? tray_divide(tray, dedupe->ranges) : 0;
}

int dedupe_finish(struct dedupe *dedupe)
{
    struct tray *tray = &dedupe->tray;

    if (tray->runs.count) {
        int err = tray_spill(tray);

        return err ? err
                   : tournament_start(&dedupe->tournament, &tray->runs,
                                      tray_borrow(tray, tray->runs.count * MEMORY_FOR_A_RUN));
    }
    /* The sample may have been nothing like the rest. */
    if (tray->ranges && tray_fullest(tray) <= tray->count / tray->budget->threads)
        return 0;

    int err = tray_unite(tray);
    return err ? err
               : pile_sort(&tray->only, tray->count >= ROWS_WORTH_THREADS ? crew_processors() : 1);
}

/*
 * Piles go to their slice, to be sorted by that slice's thread and freed when it is done. Small
 * ones go together, since each slice ends in a block that it must rebuild.
 */
static int slice_ranges(struct dedupe *dedupe, struct slice *slice)
{
    const uint64_t *bounds = dedupe->ranges->bounds;
    struct pile *piles = dedupe->tray.piles;
    int err = 0;

    slice->pile.depth = SIZE_MAX;
    do {
        slice->pile.depth = smaller(slice->pile.depth, piles[dedupe->next].depth);
        err = pile_absorb(&slice->pile, &piles[dedupe->next++]);
    } while (
        !err && dedupe->next < RANGES &&
        (slice->pile.count < SLICE_ROWS_MIN || bounds[dedupe->next] == bounds[dedupe->next - 1]));
    ranges_start(dedupe->ranges, dedupe->next, &dedupe->bound);
    return err;
}

static void slice_pile(struct dedupe *dedupe, struct slice *slice)
{
    const struct staged_item *items = dedupe->tray.only.items;
    size_t count = dedupe->tray.count;
    size_t start = dedupe->next;
    size_t end = smaller(start + larger(count / SLICES_WANTED, SLICE_ROWS_MIN), count);

    while (end < count && text_equal(staged_key(items[end].row), staged_key(items[end - 1].row)))
        end++;
    slice->rows = (struct staged_list){count ? items + start : NULL, end - start};
    dedupe->next = end;
    buffer_set(&dedupe->bound, end < count ? staged_key(items[end].row) : (struct text){0});
}

static int slice_runs(struct dedupe *dedupe, struct slice *slice)
{
    int err = tournament_take(&dedupe->tournament, dedupe->tray.budget->buffer_size, &slice->own);

    slice->rows = (struct staged_list){slice->own.items, slice->own.count};
    buffer_set(&dedupe->bound, err ? (struct text){0} : tournament_next_key(&dedupe->tournament));
    return err;
}

int dedupe_next_slice(struct dedupe *dedupe, struct slice *slice, bool *found)
{
    int err = 0;

    *found = !dedupe->has_sliced || dedupe->bound.size;
    if (!*found)
        return 0;
    dedupe->has_sliced = true;
    buffer_set(&slice->bounds, buffer_text(&dedupe->bound));
    if (dedupe->tray.runs.count)
        err = slice_runs(dedupe, slice);
    else if (dedupe->tray.ranges)
        err = slice_ranges(dedupe, slice);
    else
        slice_pile(dedupe, slice);

    size_t from_size = slice->bounds.size;
    buffer_add_text(&slice->bounds, buffer_text(&dedupe->bound));
    slice->from = (struct text){slice->bounds.data, from_size};
    slice->to = text_after(buffer_text(&slice->bounds), from_size);
    return err || (!dedupe->bound.failed && !slice->bounds.failed) ? err : error_plain(ENOMEM);
}

int slice_sort(struct slice *slice)
{
    if (!slice->pile.count)
        return 0;

    int err = pile_sort(&slice->pile, 1);
    slice->rows = (struct staged_list){slice->pile.items, err ? 0 : slice->pile.count};
    return err;
}

void slice_empty(struct slice *slice)
{
    pile_release(&slice->pile);
    slice->rows.count = 0;
}

void slice_release(struct slice *slice)
{
    slice_empty(slice);
    winners_release(&slice->own);
    buffer_release(&slice->bounds);
}
