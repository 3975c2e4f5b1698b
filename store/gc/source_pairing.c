#include "gc/source_pairing.h"

#include <errno.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/thresholds.h"
#include "gc/source_rewrite.h"

enum {
    BATCHES_BACK_MAX = 4096, /* a nightly dump is found among a small file each minute */
    SIMILAR_BATCHES_MAX = 128,
    SIZE_RATIO_MAX = 2,
    TRIES_MAX = 3,

    SKETCHED_SIZE = 64 << 10,
    SKETCH_BYTES = 8,
    SHINGLE_SIZE = 24,
};

/* A delivered file, a part of a directory, or a converter's output. */
struct candidate {
    uint64_t source; /* 0 once it has been paired */
    uint64_t size;
    uint64_t place; /* among its batch's sources */
    uint64_t name;  /* a hash of its batch's file name */
    uint64_t sketch;
};

struct candidates {
    struct candidate *items;
    size_t count;
    size_t capacity;
};

static bool starts_file(const struct batch_meta *meta)
{
    return meta->kind == BATCH_DELIVERY && meta->range.source && !meta->range.from &&
           input_range_content(&meta->range).to >= thresholds.delta;
}

static bool are_of_a_size(uint64_t a, uint64_t b)
{
    return max(a, b) / SIZE_RATIO_MAX <= min(a, b);
}

static int add_candidate(struct candidates *candidates, struct candidate candidate)
{
    if (memory_grow(&candidates->items, &candidates->capacity, candidates->count + 1,
                    sizeof *candidates->items))
        return ENOMEM;
    candidates->items[candidates->count++] = candidate;
    return 0;
}

/*
 * Whether a source can become a base, or else get one. An expired batch's source may be gone, and
 * its id may even be another's by now, which is harmless unless that is a directory's archive.
 */
static int is_free(struct kv *db, uint64_t source, bool as_base, struct source_record *record,
                   bool *is)
{
    struct number_list others = {0};

    int err = source_find(db, source, record);
    *is = !err && record->users && record->size >= thresholds.delta && !record->base &&
          (as_base ? !record->dependant : record->depth < SOURCE_DEPTH_MAX);
    if (*is && !record->sketch)
        err = source_list_others(db, source, &others);
    *is &= !err && !others.count;
    number_list_release(&others);
    return err == ENOENT ? 0 : err;
}

static int add_sources(struct kv *db, const struct batch *batch, bool as_bases,
                       struct candidates *candidates)
{
    const struct input_range *range = &batch->meta.range;
    struct number_list sources = {0};

    int err = range->parts == PARTS_OF_DIRECTORY ? source_list_others(db, range->source, &sources)
                                                 : number_list_add(&sources, range->source);
    if (!err && range->converted)
        err = number_list_add(&sources, range->converted);
    for (size_t i = 0; i < sources.count && !err; i++) {
        struct source_record record;
        bool is = false;

        err = is_free(db, sources.items[i], as_bases, &record, &is);
        if (is)
            err = add_candidate(candidates,
                                (struct candidate){sources.items[i], record.size, i,
                                                   hash_slice(batch->file, 0), record.sketch});
    }
    number_list_release(&sources);
    return err;
}

/* MinHash: each byte is from the least hash in one eighth of the text's shingles. Never 0. */
static uint64_t sketch_of(struct slice text)
{
    uint64_t least[SKETCH_BYTES];
    uint64_t sketch = 0;

    memset(least, UINT8_MAX, sizeof least);
    for (size_t i = 0; i + SHINGLE_SIZE <= text.size; i++) {
        const uint64_t hash = hash_slice((struct slice){text.data + i, SHINGLE_SIZE}, 0);

        least[hash % SKETCH_BYTES] = min(least[hash % SKETCH_BYTES], hash / SKETCH_BYTES);
    }
    for (size_t i = 0; i < SKETCH_BYTES; i++)
        sketch = sketch << 8 | max(least[i] & UINT8_MAX, 1);
    return sketch;
}

static int put_sketches(struct kv *kv, void *context)
{
    const struct candidates *candidates = context;
    int err = 0;

    for (size_t i = 0; i < candidates->count && !err; i++)
        err = source_set_sketch(kv, candidates->items[i].source, candidates->items[i].sketch);
    return err;
}

static int make_sketches(struct pace *pace, struct candidates *candidates)
{
    struct blob_store *blobs = &pace->store->blobs;
    struct buffer start = {0};
    int err = 0;

    for (struct candidate *each = candidates->items;
         each < candidates->items + candidates->count && !err; each++) {
        const struct content content = {.source = each->source, .to = each->size};

        start.size = 0;
        err = source_unless_deleted(blobs->db, each->source,
                                    content_load(blobs->db, blobs, content, SKETCHED_SIZE, &start));
        each->sketch = sketch_of(buffer_slice(&start));
    }
    buffer_release(&start);
    return err ? err : kv_update(blobs->db, put_sketches, candidates);
}

/* Lists the newest first. */
static int list_earlier(const struct table *table, const struct batch_meta *later,
                        struct candidates *candidates)
{
    const uint64_t floor = later->number - min(later->number, BATCHES_BACK_MAX);
    struct batch batch = {0};
    size_t similar = 0;
    int err = 0;

    for (uint64_t number = later->number - 1;
         number > floor && similar < SIMILAR_BATCHES_MAX && !err; number--) {
        err = batch_load(&batch, table->db, table->id, number);
        if (err || !starts_file(&batch.meta) ||
            !are_of_a_size(batch.meta.range.to, later->range.to))
            continue;
        similar++;
        err = add_sources(table->db, &batch, false, candidates);
    }
    batch_release(&batch);
    return err;
}

/* Lower is better: a like start, then the same place in its batch and name, then a near size. */
static uint64_t measure_distance(const struct candidate *a, const struct candidate *b)
{
    uint64_t unlike = 0;

    for (uint64_t difference = a->sketch ^ b->sketch; difference; difference >>= 8)
        unlike += (difference & UINT8_MAX) != 0;
    /* A few bytes agree by chance, or through text that every file has. */
    unlike = min(unlike, SKETCH_BYTES * 5 / 8);
    return unlike << 60 | (uint64_t)(a->place != b->place) << 59 |
           (uint64_t)(a->name != b->name) << 58 | (max(a->size, b->size) - min(a->size, b->size));
}

static struct candidate *find_nearest(const struct candidates *earlier,
                                      const struct candidate *base, const struct number_list *tried)
{
    struct candidate *nearest = NULL;

    for (struct candidate *each = earlier->items; each < earlier->items + earlier->count; each++)
        if (each->source && each->source != base->source && are_of_a_size(each->size, base->size) &&
            !number_list_has(tried, each->source) &&
            (!nearest || measure_distance(each, base) < measure_distance(nearest, base)))
            nearest = each;
    return nearest;
}

/* Several batches can have one source, so the lists may be out of date. */
static int can_pair(struct kv *db, uint64_t source, uint64_t base, bool *can)
{
    struct source_record record;
    const int err = is_free(db, source, false, &record, can);

    return *can ? is_free(db, base, true, &record, can) : err;
}

static int pair(struct pace *pace, struct candidates *earlier, const struct candidate *base)
{
    struct number_list tried = {0};
    struct candidate *nearest;
    bool is_made = false;
    int err = 0;

    while (!err && !is_made && tried.count < TRIES_MAX &&
           (nearest = find_nearest(earlier, base, &tried))) {
        bool can = false;

        err = number_list_add(&tried, nearest->source);
        number_list_sort(&tried);
        if (!err)
            err = can_pair(pace->store->db, nearest->source, base->source, &can);
        if (can)
            err = source_make_delta(pace, nearest->source, base->source, &is_made);
        if (is_made)
            nearest->source = 0;
    }
    number_list_release(&tried);
    return err;
}

int source_pair_batch(struct pace *pace, const struct table *table, const struct batch *batch)
{
    struct candidates bases = {0};
    struct candidates earlier = {0};

    int err = starts_file(&batch->meta) ? add_sources(table->db, batch, true, &bases) : 0;
    if (!err && bases.count)
        err = make_sketches(pace, &bases);
    if (!err && bases.count)
        err = list_earlier(table, &batch->meta, &earlier);
    for (size_t i = 0; i < bases.count && earlier.count && !err; i++)
        err = pair(pace, &earlier, &bases.items[i]);
    memory_free(bases.items);
    memory_free(earlier.items);
    return err;
}
