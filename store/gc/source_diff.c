#include "gc/source_diff.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    STRING_SIZE = 16,
    STRIDE = 8, /* so a match of STRING_SIZE + STRIDE bytes is sure to be seen */
    STRETCH = 16 << 10,
    INDEX_BITS = 16,
    REPEATED = UINT16_MAX,

    /* The more bytes a match passes over, the longer it must be, up to MATCH_SURE. */
    MATCH_MIN = STRING_SIZE + STRIDE,
    MATCH_SURE = 2 << 10,
    SKIPPED_FOR_A_BYTE = 8,

    REACH_FOR_A_MISS = 16 * STRETCH,
    WINDOW_SIZE = 1 << 20,
    WINDOW_AHEAD = 4 * MATCH_SURE,
};

int source_diff_init(struct source_diff *diff, struct blob_store *blobs, uint64_t base)
{
    struct source_record record = {0};
    const int err = source_get(blobs->db, base, &record);

    *diff = (struct source_diff){.base = base,
                                 .base_size = record.size,
                                 .index = memory_new(sizeof *diff->index << INDEX_BITS)};
    source_reader_init(&diff->reader, blobs->db, blobs);
    return err || diff->index ? err : ENOMEM;
}

void source_diff_release(struct source_diff *diff)
{
    source_reader_release(&diff->reader);
    buffer_release(&diff->window);
    memory_free(diff->index);
}

/* Gives the base from `offset` on: at least WINDOW_AHEAD bytes, unless it ends first. */
static int view_base(struct source_diff *diff, uint64_t offset, struct slice *bytes)
{
    const uint64_t wanted_end = min(offset + WINDOW_AHEAD, diff->base_size);

    if (offset < diff->window_start || wanted_end > diff->window_start + diff->window.size) {
        const size_t size = min(WINDOW_SIZE, diff->base_size - offset);

        diff->window.size = 0;
        if (!buffer_reserve(&diff->window, size))
            return error_plain(ENOMEM);
        const int err = source_read(&diff->reader, diff->base, diff->window.data, size, offset);
        if (err)
            return err;
        diff->window_start = offset;
        diff->window.size = size;
    }
    *bytes = slice_after(buffer_slice(&diff->window), offset - diff->window_start);
    return 0;
}

static uint16_t *slot_for(const struct source_diff *diff, const char *string)
{
    uint64_t words[2];

    memcpy(words, string, sizeof words);
    return &diff->index[(words[0] * UINT64_C(0x9E3779B97F4A7C15) +
                         words[1] * UINT64_C(0xC2B2AE3D27D4EB4F)) >>
                        (64 - INDEX_BITS)];
}

static void index_stretch(struct source_diff *diff, struct slice text)
{
    const size_t size = min(text.size, STRETCH);

    memset(diff->index, 0, sizeof *diff->index << INDEX_BITS);
    for (size_t i = 0; i + STRING_SIZE <= size; i++) {
        uint16_t *slot = slot_for(diff, text.data + i);

        *slot = *slot ? REPEATED : (uint16_t)(i + 1);
    }
}

/* A search for what is left of the indexed stretch. */
struct search {
    struct slice text; /* from the stretch's start */
    size_t done;       /* how much of it is encoded already */
    uint64_t from;     /* the range of the base to scan */
    uint64_t to;
    size_t length_min;

    /* The match that passes over the fewest bytes of both. Finding one brings `to` nearer. */
    bool is_found;
    size_t text_at;
    uint64_t base_at;
};

/* `base` starts at `start`, and its string at `offset` may be the text's at `text_at`. */
static void try_match(struct search *search, size_t text_at, struct slice base, uint64_t start,
                      size_t offset)
{
    const struct slice ahead = {base.data + offset, min(base.size - offset, MATCH_SURE)};
    const size_t length = slice_shared_size(slice_after(search->text, text_at), ahead);

    if (length < STRING_SIZE)
        return;

    const struct slice passed = {search->text.data + search->done, text_at - search->done};
    const size_t back = slice_shared_end_size(passed, (struct slice){base.data, offset});
    const uint64_t skipped = start + offset - back - search->from;
    const uint64_t distance = skipped + passed.size - back;
    if (back + length < min(search->length_min + distance / SKIPPED_FOR_A_BYTE, MATCH_SURE) ||
        (search->is_found && search->from + distance >= search->to))
        return;
    search->is_found = true;
    search->text_at = text_at - back;
    search->base_at = search->from + skipped;
    search->to = search->from + distance;
}

static int scan_base(struct source_diff *diff, struct search *search)
{
    uint64_t start = search->from;

    while (start < search->to && start + STRING_SIZE <= diff->base_size) {
        struct slice base;
        const int err = view_base(diff, start, &base);
        if (err)
            return err;

        const size_t margin = start + base.size < diff->base_size ? MATCH_SURE : STRING_SIZE - 1;
        size_t offset = 0;
        for (; offset < base.size - margin && start + offset < search->to; offset += STRIDE) {
            const size_t slot = *slot_for(diff, base.data + offset);

            if (slot > search->done && slot != REPEATED)
                try_match(search, slot - 1, base, start, offset);
        }
        start += offset;
    }
    return 0;
}

/* How many of the bytes the base has at the cursor. */
static int measure_match(struct source_diff *diff, struct slice bytes, uint64_t *length)
{
    struct slice base;
    size_t shared;

    *length = 0;
    do {
        const int err = view_base(diff, diff->cursor + *length, &base);

        if (err)
            return err;
        shared = slice_shared_size(slice_after(bytes, *length), base);
        *length += shared;
    } while (shared && shared == base.size);
    return 0;
}

/* Looks far after 1, 2, 3, 4, 6, 8, 12 ... misses. */
static uint64_t choose_reach(uint64_t misses)
{
    const bool looks_far = misses && misses >> __builtin_ctzll(misses) <= 3;

    return looks_far ? misses * REACH_FOR_A_MISS : STRETCH;
}

/*
 * Moves the cursor and `*done` to the next match, or else `*done` to the end of the bytes.
 * `*stretch` is where the indexed stretch starts in them, or SIZE_MAX.
 */
static int find_match(struct source_diff *diff, struct slice bytes, size_t *done, size_t *stretch)
{
    while (*done < bytes.size) {
        if (*stretch > *done || *done - *stretch >= STRETCH / 2) {
            *stretch = *done;
            index_stretch(diff, slice_after(bytes, *stretch));
        }

        struct search search = {slice_after(bytes, *stretch), *done - *stretch, diff->cursor,
                                diff->cursor + choose_reach(diff->misses), MATCH_MIN};
        const int err = scan_base(diff, &search);
        if (err)
            return err;
        if (search.is_found) {
            *done = *stretch + search.text_at;
            diff->cursor = search.base_at;
            return 0;
        }
        diff->misses++;
        *done = min(*stretch + STRETCH / 2, bytes.size);
    }
    return 0;
}

int source_diff_encode(struct source_diff *diff, struct slice bytes, struct buffer *delta)
{
    uint64_t copied_to = 0;
    size_t stretch = SIZE_MAX;
    int err = 0;

    delta->size = 0;
    for (size_t done = 0; done < bytes.size && !err;) {
        struct source_delta_step step = {{bytes.data + done, 0}};
        size_t match = done;

        /* An extent's first step may go on with the last copy of the extent before. */
        if (delta->size)
            err = find_match(diff, bytes, &match, &stretch);
        if (!err)
            err = measure_match(diff, slice_after(bytes, match), &step.size);
        step.literal.size = match - done;
        step.from = diff->cursor;
        source_delta_add(delta, copied_to, step);
        if (!err)
            err = buffer_status(delta);

        copied_to = diff->cursor += step.size;
        diff->literal_size += step.literal.size;
        /* A short match may be chance, which must not keep the reach from growing. */
        if (step.size >= MATCH_SURE)
            diff->misses = 0;
        done = match + step.size;
    }
    return err;
}

int source_diff_probe(struct source_diff *diff, struct slice bytes, uint64_t offset, uint64_t reach,
                      bool *found)
{
    struct search search = {bytes, 0, offset - min(offset, reach), offset + reach, MATCH_SURE};

    index_stretch(diff, bytes);

    const int err = scan_base(diff, &search);
    *found = search.is_found;
    return err;
}
