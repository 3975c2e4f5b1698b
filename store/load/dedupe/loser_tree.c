#include "load/dedupe/loser_tree.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "load/dedupe/sort.h"

enum {
    RUNS_AT_ONCE_MIN = 4,
};

/* A run, with the prefix of its current key cached. */
struct loser_tree_node {
    uint64_t prefix; /* decides most comparisons; UINT64_MAX at the end of the run */
    struct run *run;
};

static bool beats(struct loser_tree_node a, struct loser_tree_node b)
{
    if (__builtin_expect(a.prefix != b.prefix, 1))
        return a.prefix < b.prefix;

    const struct sort_row *first = a.run->head.row;
    const struct sort_row *second = b.run->head.row;
    return first && (!second || slice_compare(sort_row_key(first), sort_row_key(second)) < 0);
}

/* Advances a run and sifts it up the tree. While the tree is built, it stops at an empty node. */
static int advance_run(struct loser_tree *loser_tree, struct run *run)
{
    struct loser_tree_node *tree = loser_tree->tree;
    size_t place = (size_t)(run - loser_tree->runs->runs) - loser_tree->first;
    int err = runs_advance(loser_tree->runs, run);
    struct loser_tree_node rising = {
        run->head.row ? sort_prefix(sort_row_key(run->head.row), 0) : UINT64_MAX, run};

    for (place = (loser_tree->count + place) / 2; place && tree[place].run; place /= 2) {
        /* Select by index, since a branch would be mispredicted half of the time. */
        const struct loser_tree_node pair[] = {rising, tree[place]};
        bool loses = beats(pair[1], pair[0]);

        rising = pair[loses];
        tree[place] = pair[!loses];
    }
    tree[place] = rising;
    return err;
}

static int start_among(struct loser_tree *loser_tree, struct runs *runs, size_t first, size_t count)
{
    int err = 0;

    loser_tree_release(loser_tree);
    *loser_tree = (struct loser_tree){runs, first, count,
                                      memory_zeroed(count, sizeof(struct loser_tree_node))};
    if (!loser_tree->tree)
        return ENOMEM;
    for (size_t i = 0; i < count && !err; i++)
        err = advance_run(loser_tree, &runs->runs[first + i]);
    return err;
}

void loser_tree_release(struct loser_tree *loser_tree)
{
    memory_free(loser_tree->tree);
    *loser_tree = (struct loser_tree){0};
}

static struct sort_item least(const struct loser_tree *loser_tree)
{
    return loser_tree->tree[0].run->head;
}

/*
 * Copies the least key's winner, or where rows are combined just the next row. Its item gets a row
 * pointer later, as the buffer may yet move.
 */
static int take_winner(struct loser_tree *loser_tree, struct winners *winners)
{
    const size_t start = winners->rows.size;
    const uint64_t prefix = loser_tree->tree[0].prefix;
    struct sort_item winner = least(loser_tree);

    if (winners->count == winners->capacity &&
        memory_grow(&winners->items, &winners->capacity, winners->count + 1,
                    sizeof *winners->items))
        return ENOMEM;
    for (bool is_copied = false;;) {
        if (!is_copied) {
            winners->rows.size = start;
            buffer_add(&winners->rows, winner.row, sort_row_size(winner.row));
        }
        int err = winners->rows.failed ? buffer_status(&winners->rows)
                                       : advance_run(loser_tree, loser_tree->tree[0].run);
        if (err)
            return err;

        const struct sort_row *copy = (const struct sort_row *)(winners->rows.data + start);
        if (loser_tree->runs->combines || loser_tree->tree[0].prefix != prefix ||
            !slice_equal(loser_tree_next_key(loser_tree), sort_row_key(copy)))
            break;
        winner.row = copy;
        winner = resolve_duplicate(winner, least(loser_tree));
        is_copied = winner.row == copy;
    }
    winners->items[winners->count++].duplicates = winner.duplicates;
    return 0;
}

int loser_tree_take(struct loser_tree *loser_tree, size_t size, struct winners *winners)
{
    winners->rows.size = winners->count = 0;
    for (size_t last = 0; least(loser_tree).row;) {
        /* The rows of one key stay together. */
        if (winners->rows.size && winners->rows.size >= size &&
            !slice_equal(loser_tree_next_key(loser_tree),
                         sort_row_key((const struct sort_row *)(winners->rows.data + last))))
            break;
        last = winners->rows.size;

        int err = take_winner(loser_tree, winners);

        if (err)
            return err;
    }

    const char *at = winners->rows.data;
    for (size_t i = 0; i < winners->count; at += sort_row_size(winners->items[i++].row))
        winners->items[i].row = (const struct sort_row *)at;
    return 0;
}

/* Merges the tree's runs into one new run. */
static int merge_into_run(struct loser_tree *loser_tree)
{
    struct winners winners = {0};
    int err;

    do {
        err = loser_tree_take(loser_tree, RUN_WINDOW, &winners);
        if (!err)
            err = runs_add(loser_tree->runs, (struct sort_list){winners.items, winners.count});
    } while (!err && winners.count);
    winners_release(&winners);
    return err ? err : runs_end_run(loser_tree->runs);
}

int loser_tree_start(struct loser_tree *loser_tree, struct runs *runs, size_t memory)
{
    size_t most = max(memory / MEMORY_FOR_A_RUN, RUNS_AT_ONCE_MIN);
    size_t first = 0;

    while (runs->count - first > most) {
        size_t count = min(most, runs->count - first - most + 1);
        int err = start_among(loser_tree, runs, first, count);

        if (!err)
            err = merge_into_run(loser_tree);
        if (err)
            return err;
        first += count;
    }
    return start_among(loser_tree, runs, first, runs->count - first);
}

struct slice loser_tree_next_key(const struct loser_tree *loser_tree)
{
    return least(loser_tree).row ? sort_row_key(least(loser_tree).row) : (struct slice){0};
}

void winners_release(struct winners *winners)
{
    buffer_release(&winners->rows);
    memory_free(winners->items);
    *winners = (struct winners){0};
}
