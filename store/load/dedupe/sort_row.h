/*
 * A clean row on its way to the table, and the rule for which of a key's rows wins. A row lives in
 * memory or in a scratch file, never in the store.
 */
#ifndef LOAD_DEDUPE_SORT_ROW_H
#define LOAD_DEDUPE_SORT_ROW_H

#include "base/slice.h"

enum sort_row_kind {
    SORT_ROW_LIVE,
    SORT_ROW_DELETE,
    SORT_ROW_PRESENCE, /* the key of a snapshot's rejected row, so it is not deleted */
    SORT_ROW_COUNT,    /* only in a run: `line` is the next row's duplicate count */
};

enum {
    SORT_ROW_SEQUENCE_MAX = UINT16_MAX,
    SORT_ROW_ALIGNMENT = 8,
};

struct sort_row {
    uint64_t line : 44;
    uint64_t hidden_size : 16;  /* were it aligned to a byte, it would be stored on its own */
    uint64_t has_spelling : 1;  /* see sort_row_spelling */
    uint64_t key_is_prefix : 1; /* the text starts with the key, so it is stored only there */
    uint64_t kind : 2;
    uint32_t text_size;
    uint16_t key_size;
    uint16_t sequence_size;
    char bytes[]; /* key (unless key_is_prefix), sequence, hidden values, CSV text, spelling */
};

static inline size_t sort_row_key_apart(const struct sort_row *row)
{
    return row->key_is_prefix ? 0 : row->key_size;
}

static inline struct slice sort_row_sequence(const struct sort_row *row)
{
    return (struct slice){row->bytes + sort_row_key_apart(row), row->sequence_size};
}

static inline struct slice sort_row_hidden(const struct sort_row *row)
{
    return (struct slice){sort_row_sequence(row).data + row->sequence_size, row->hidden_size};
}

static inline struct slice sort_row_text(const struct sort_row *row)
{
    return (struct slice){sort_row_hidden(row).data + row->hidden_size, row->text_size};
}

static inline struct slice sort_row_key(const struct sort_row *row)
{
    size_t start = row->key_is_prefix ? (size_t)row->sequence_size + row->hidden_size : 0;

    return (struct slice){row->bytes + start, row->key_size};
}

/*
 * If the key has UUIDs, which compare in any letter case, the row ends with the earliest spelling
 * seen for its key: that line's number in eight big-endian bytes, then the key as it was spelled.
 */
static inline struct slice sort_row_spelling(const struct sort_row *row)
{
    size_t size = row->has_spelling ? sizeof(uint64_t) + row->key_size : 0;

    return (struct slice){sort_row_text(row).data + row->text_size, size};
}

/* The aligned size of a row that has `bytes` after its header. */
static inline size_t sort_row_room(size_t bytes)
{
    return (sizeof(struct sort_row) + bytes + SORT_ROW_ALIGNMENT - 1) / SORT_ROW_ALIGNMENT *
           SORT_ROW_ALIGNMENT;
}

static inline size_t sort_row_size(const struct sort_row *row)
{
    return sort_row_room(sort_row_key_apart(row) + row->sequence_size + row->hidden_size +
                         row->text_size + sort_row_spelling(row).size);
}

/* A row in a list that is being sorted, or has been. */
struct sort_item {
    union {
        uint64_t prefix;     /* while sorting: eight bytes of the key */
        uint64_t duplicates; /* afterwards: how many rows it has beaten so far */
    };
    const struct sort_row *row;
};

/* Of two rows with one key, the higher sequence wins; on a tie, the later line. */
struct sort_item resolve_duplicate(struct sort_item a, struct sort_item b);

struct sort_list {
    const struct sort_item *items;
    size_t count;
};

/* The rows that were taken off `before` to leave `after`. */
static inline struct sort_list sort_list_taken(struct sort_list before, struct sort_list after)
{
    return (struct sort_list){before.items, before.count - after.count};
}

/* Removes all the rows of the first key from a sorted, non-empty list, and returns the winner. */
static ALWAYS_INLINE struct sort_item sort_list_take_winner(struct sort_list *list)
{
    enum {
        AHEAD = 12,
        CACHE_LINE = 64
    };
    struct sort_item winner = list->items[0];

    for (;;) {
        if (list->count > AHEAD)
            for (size_t line = 0; line < 3; line++)
                __builtin_prefetch((const char *)list->items[AHEAD].row + line * CACHE_LINE);
        list->items++;
        list->count--;
        if (!list->count || !slice_equal(sort_row_key(list->items->row), sort_row_key(winner.row)))
            return winner;
        winner = resolve_duplicate(winner, *list->items);
    }
}

#endif
