/* A clean row on its way to the table. It lives in memory, or in scratch: never in the store. */
#ifndef LOAD_DEDUPE_SORT_ROW_H
#define LOAD_DEDUPE_SORT_ROW_H

#include "base/slice.h"

enum staged_kind {
    STAGED_ROW,
    STAGED_DELETE,
    STAGED_PRESENCE, /* a snapshot's rejected row: only its key, which is then not lacking */
    STAGED_COUNT,    /* only in a run: its line is the duplicates of the row that follows */
};

enum {
    STAGED_SEQUENCE_MAX = UINT16_MAX,
    STAGED_ALIGNMENT = 8,
};

struct staged_row {
    uint64_t line : 44;
    uint64_t has_spelling : 1; /* see staged_spelling */
    uint64_t key_leads : 1;    /* the text starts with the key, which is then not held apart */
    uint64_t kind : 2;
    uint64_t unseen_size : 16;
    uint32_t text_size;
    uint16_t key_size;
    uint16_t sequence_size;
    char bytes[]; /* key unless it leads, sequence, unseen values, and the whole row as CSV */
};

static inline size_t staged_key_apart(const struct staged_row *row)
{
    return row->key_leads ? 0 : row->key_size;
}

static inline struct text staged_sequence(const struct staged_row *row)
{
    return (struct text){row->bytes + staged_key_apart(row), row->sequence_size};
}

static inline struct text staged_unseen(const struct staged_row *row)
{
    return (struct text){staged_sequence(row).data + row->sequence_size, row->unseen_size};
}

static inline struct text staged_text(const struct staged_row *row)
{
    return (struct text){staged_unseen(row).data + row->unseen_size, row->text_size};
}

static inline struct text staged_key(const struct staged_row *row)
{
    size_t start = row->key_leads ? (size_t)row->sequence_size + row->unseen_size : 0;

    return (struct text){row->bytes + start, row->key_size};
}

/*
 * Where a key has uuids, a row ends with the first spelling among those of its key that it has met:
 * the line of that, in eight bytes with the highest first, and then the key as it was spelled.
 */
static inline struct text staged_spelling(const struct staged_row *row)
{
    size_t size = row->has_spelling ? sizeof(uint64_t) + row->key_size : 0;

    return (struct text){staged_text(row).data + row->text_size, size};
}

/* The room that a row with so many bytes takes. */
static inline size_t staged_room(size_t bytes)
{
    return (sizeof(struct staged_row) + bytes + STAGED_ALIGNMENT - 1) / STAGED_ALIGNMENT *
           STAGED_ALIGNMENT;
}

static inline size_t staged_size(const struct staged_row *row)
{
    return staged_room(staged_key_apart(row) + row->sequence_size + row->unseen_size +
                       row->text_size + staged_spelling(row).size);
}

/* A row in a list that is being sorted, or has been. */
struct staged_item {
    union {
        uint64_t prefix;     /* while sorting: eight bytes of the key */
        uint64_t duplicates; /* afterwards: how many rows it has beaten so far */
    };
    const struct staged_row *row;
};

/* Of two rows with one key, the higher sequence wins; on a tie, the later line. */
struct staged_item staged_contest(struct staged_item a, struct staged_item b);

struct staged_list {
    const struct staged_item *items;
    size_t count;
};

/* Takes the rows of the first key off a sorted list that has some, and gives their winner. */
static IN_LINE struct staged_item staged_take_winner(struct staged_list *list)
{
    enum {
        AHEAD = 12,
        CACHE_LINE = 64
    };
    struct staged_item winner = list->items[0];

    for (;;) {
        if (list->count > AHEAD)
            for (size_t line = 0; line < 3; line++)
                __builtin_prefetch((const char *)list->items[AHEAD].row + line * CACHE_LINE);
        list->items++;
        list->count--;
        if (!list->count || !text_equal(staged_key(list->items->row), staged_key(winner.row)))
            return winner;
        winner = staged_contest(winner, *list->items);
    }
}

#endif
