#include "suggest/key_search.h"

#include <errno.h>

#include "base/memory.h"
#include "load/clean/field.h"

enum {
    CANDIDATES_MAX = 16,
    COMBINED_MAX = 8, /* only so many of the best are tried together */
};

struct search {
    const struct survey *survey;
    const struct value_options *options;
    size_t candidates[CANDIDATES_MAX]; /* columns, the likeliest first */
    size_t count;

    /* The hashes of the keys so far, by open addressing. A collision only passes over a good key.
     */
    uint64_t *hashes;
    size_t capacity;
    size_t used;
};

static bool put_hash(uint64_t *hashes, size_t capacity, uint64_t hash)
{
    size_t at = (hash >> 1) & (capacity - 1);

    while (hashes[at] && hashes[at] != hash)
        at = (at + 1) & (capacity - 1);

    const bool is_new = !hashes[at];
    hashes[at] = hash;
    return is_new;
}

/* EEXIST if it is there already. */
static int add_hash(struct search *search, uint64_t hash)
{
    if (4 * ++search->used > 3 * search->capacity) {
        const size_t capacity = max(2 * search->capacity, 1024);
        uint64_t *hashes = memory_zeroed(capacity, sizeof *hashes);

        if (!hashes)
            return ENOMEM;
        for (size_t i = 0; i < search->capacity; i++)
            if (search->hashes[i])
                put_hash(hashes, capacity, search->hashes[i]);
        memory_free(search->hashes);
        search->hashes = hashes;
        search->capacity = capacity;
    }
    return put_hash(search->hashes, search->capacity, hash | 1) ? 0 : EEXIST;
}

static struct type type_of(const struct search *search, size_t column)
{
    const char *doubt;

    return column_survey_type(&search->survey->columns[column], search->options, &doubt);
}

struct key_part {
    size_t field;
    struct type type;
};

static int add_batch(struct search *search, const struct record_batch *batch,
                     const struct key_part *parts, size_t count)
{
    int err = 0;

    for (size_t row = 0; row < batch->rows && !err; row++) {
        uint64_t hash = 0;

        for (size_t i = 0; i < count && !batch->records[row].fault; i++) {
            struct slice value = slice_trim(record_batch_column(batch, parts[i].field)[row]);
            char scratch[VALUE_MAX];

            if (type_has_date(parts[i].type))
                value_clean(parts[i].type, search->options, value, scratch, &value);
            hash = hash_slice(value, hash);
        }
        err = batch->records[row].fault ? 0 : add_hash(search, hash);
    }
    return err;
}

/* EEXIST, as soon as two rows are seen to share the candidates whose bits are set. */
static int try_file(struct search *search, const char *path, unsigned chosen)
{
    struct key_part parts[CANDIDATES_MAX];
    struct sample_file sample = {0};
    const struct record_batch *batch;
    size_t count = 0;

    int err = sample_file_open(&sample, path, &search->survey->form);
    for (size_t field = 0; !err && field < sample.file.reader->dialect->name_count; field++) {
        const size_t column =
            name_index_find(&search->survey->names, sample.file.reader->dialect->names[field]);

        for (size_t i = 0; i < search->count && count < CANDIDATES_MAX; i++)
            if ((chosen >> i & 1) && search->candidates[i] == column)
                parts[count++] = (struct key_part){field, type_of(search, column)};
    }
    while (!err && !(err = reader_next_batch(sample.file.reader, &batch)) && batch->rows)
        err = add_batch(search, batch, parts, count);
    sample_file_close(&sample);
    memory_free(search->hashes);
    search->hashes = NULL;
    search->capacity = search->used = 0;
    return err;
}

static int try_files(struct search *search, unsigned chosen)
{
    int err = 0;

    for (size_t i = 0; i < search->survey->path_count && !err; i++)
        err = try_file(search, search->survey->paths[i], chosen);
    return err;
}

static bool is_named_like_key(struct slice name)
{
    static const char *const endings[] = {"id", "key", "code", "no", "nr", "number", "ref", "sku"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (slice_ends_with_any_case(name, endings[i]))
            return true;
    return false;
}

/* An amount may be unique by chance, but does not identify a row. */
static void list_candidates(struct search *search, bool named_like_key)
{
    const struct survey *survey = search->survey;

    for (size_t i = 0; i < survey->column_count && search->count < CANDIDATES_MAX; i++) {
        const struct column_survey *column = &survey->columns[i];
        const enum type_kind kind = type_of(search, i).kind;

        if (column->values && !column->is_unfit_for_key && column->files == survey->path_count &&
            kind != TYPE_DECIMAL && kind != TYPE_BOOLEAN &&
            is_named_like_key(column->name) == named_like_key)
            search->candidates[search->count++] = i;
    }
}

/* Sets `*chosen` to the first combination of `size` candidates that is unique. EEXIST if none is.
 */
static int try_combinations(struct search *search, int size, unsigned *chosen)
{
    const unsigned end = 1U << (size == 1 ? search->count : min(search->count, COMBINED_MAX));

    for (*chosen = 1; *chosen < end; ++*chosen) {
        const int err = __builtin_popcount(*chosen) == size ? try_files(search, *chosen) : EEXIST;

        if (err != EEXIST)
            return err;
    }
    return EEXIST;
}

int key_search(const struct survey *survey, const struct value_options *options,
               struct suggested_key *key)
{
    struct search search = {survey, options};
    unsigned chosen = 0;

    list_candidates(&search, true);
    list_candidates(&search, false);

    /* If they are not unique all together, no few of them are. */
    int err = try_files(&search, (1U << search.count) - 1);
    if (!err) {
        err = EEXIST;
        for (int size = 1; size <= SUGGESTED_KEY_MAX && err == EEXIST; size++)
            err = try_combinations(&search, size, &chosen);
    }
    for (size_t i = key->count = 0; i < search.count && !err; i++)
        if (chosen >> i & 1)
            key->columns[key->count++] = search.candidates[i];
    return err == EEXIST ? 0 : err;
}
