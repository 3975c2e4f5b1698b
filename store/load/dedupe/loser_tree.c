#include "load/dedupe/loser_tree.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "load/dedupe/sort.h"

enum {
    RUNS_AT_ONCE_MIN = 4,
};

/* A run, as its head stands. */
struct entrant {
    uint64_t prefix; /* of the key, which decides most matches; the highest, if there is none */
    struct run *run;
};

static bool beats(struct entrant a, struct entrant b)
{
    if (__builtin_expect(a.prefix != b.prefix, 1))
        return a.prefix < b.prefix;

    const struct staged_row *first = a.run->head.row;
    const struct staged_row *second = b.run->head.row;
    return first && (!second || text_compare(staged_key(first), staged_key(second)) < 0);
}

/*
 * Moves a run on, and plays its new head up the tree. While that is filling, it waits for a rival.
 */
static int enter(struct tournament *tournament, struct run *run)
{
    struct entrant *tree = tournament->tree;
    size_t place = (size_t)(run - tournament->runs->runs) - tournament->first;
    int err = runs_advance(tournament->runs, run);
    struct entrant rising = {run->head.row ? sort_prefix(staged_key(run->head.row), 0) : UINT64_MAX,
                             run};

    for (place = (tournament->count + place) / 2; place && tree[place].run; place /= 2) {
        /* An index, since a branch would be mispredicted half of the time. */
        const struct entrant pair[] = {rising, tree[place]};
        bool loses = beats(pair[1], pair[0]);

        rising = pair[loses];
        tree[place] = pair[!loses];
    }
    tree[place] = rising;
    return err;
}

static int start_among(struct tournament *tournament, struct runs *runs, size_t first, size_t count)
{
    int err = 0;

    tournament_release(tournament);
    *tournament =
        (struct tournament){runs, first, count, memory_zeroed(count, sizeof(struct entrant))};
    if (!tournament->tree)
        return ENOMEM;
    for (size_t i = 0; i < count && !err; i++)
        err = enter(tournament, &runs->runs[first + i]);
    return err;
}

void tournament_release(struct tournament *tournament)
{
    memory_free(tournament->tree);
    *tournament = (struct tournament){0};
}

static struct staged_item least(const struct tournament *tournament)
{
    return tournament->tree[0].run->head;
}

/* Adds the winner of the least key. Its item gets its row later, when the rows no longer move. */
static int take_winner(struct tournament *tournament, struct winners *winners)
{
    const size_t start = winners->rows.size;
    const uint64_t prefix = tournament->tree[0].prefix;
    struct staged_item winner = least(tournament);

    if (winners->count == winners->capacity &&
        memory_grow(&winners->items, &winners->capacity, winners->count + 1,
                    sizeof *winners->items))
        return ENOMEM;
    for (bool is_copied = false;;) {
        if (!is_copied) {
            winners->rows.size = start;
            buffer_add(&winners->rows, winner.row, staged_size(winner.row));
        }
        int err = winners->rows.failed ? buffer_status(&winners->rows)
                                       : enter(tournament, tournament->tree[0].run);
        if (err)
            return err;

        const struct staged_row *copy = (const struct staged_row *)(winners->rows.data + start);
        if (tournament->tree[0].prefix != prefix ||
            !text_equal(tournament_next_key(tournament), staged_key(copy)))
            break;
        winner.row = copy;
        winner = staged_contest(winner, least(tournament));
        is_copied = winner.row == copy;
    }
    winners->items[winners->count++].duplicates = winner.duplicates;
    return 0;
}

int tournament_take(struct tournament *tournament, size_t size, struct winners *winners)
{
    winners->rows.size = winners->count = 0;
    while (least(tournament).row && winners->rows.size < size) {
        int err = take_winner(tournament, winners);

        if (err)
            return err;
    }

    const char *at = winners->rows.data;
    for (size_t i = 0; i < winners->count; at += staged_size(winners->items[i++].row))
        winners->items[i].row = (const struct staged_row *)at;
    return 0;
}

/* Adds all of the winners to the runs, as one more. */
static int play_into_run(struct tournament *tournament)
{
    struct winners winners = {0};
    int err;

    do {
        err = tournament_take(tournament, RUN_WINDOW, &winners);
        for (size_t i = 0; i < winners.count && !err; i++)
            err = runs_add(tournament->runs, winners.items[i]);
    } while (!err && winners.count);
    winners_release(&winners);
    return err ? err : runs_end_run(tournament->runs);
}

int tournament_start(struct tournament *tournament, struct runs *runs, size_t memory)
{
    size_t most = larger(memory / MEMORY_FOR_A_RUN, RUNS_AT_ONCE_MIN);
    size_t first = 0;

    while (runs->count - first > most) {
        size_t count = smaller(most, runs->count - first - most + 1);
        int err = start_among(tournament, runs, first, count);

        if (!err)
            err = play_into_run(tournament);
        if (err)
            return err;
        first += count;
    }
    return start_among(tournament, runs, first, runs->count - first);
}

struct text tournament_next_key(const struct tournament *tournament)
{
    return least(tournament).row ? staged_key(least(tournament).row) : (struct text){0};
}

void winners_release(struct winners *winners)
{
    buffer_release(&winners->rows);
    memory_free(winners->items);
    *winners = (struct winners){0};
}
