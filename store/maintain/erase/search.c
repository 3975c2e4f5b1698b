#include "maintain/erase/search.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/error.h"
#include "maintain/erase/relatives.h"
#include "maintain/erase/search_rows.h"
#include "maintain/erase/stored_file.h"
#include "storage/table/catalog.h"

struct file_search {
    struct erasure *erasure;
    struct member *member;
    struct matcher matcher;
    struct marks *marks;
    struct number_list new_places;
    bool is_applied;
    bool has_real_keys; /* not so for the rows of a table without a key, until they are applied */
};

static int take_row(struct file_search *search, const struct cleaner *cleaner, size_t row)
{
    const struct clean_row *state = &cleaner->rows[row];
    const struct slice key = {state->sort_key.data, state->key_size};
    const uint64_t place = cleaner_place(cleaner, row);
    struct member *member = search->member;
    const bool has_key =
        key.size && search->has_real_keys && !cleaner->file.binding->schema->has_occurrence;
    const bool is_target = member == search->erasure->target;
    const bool is_known = has_key && slice_set_has(&member->keys, key);
    int err = buffer_status(&state->sort_key);

    if (!err && !number_list_has(&search->marks->places, place)) {
        if (!(is_target && is_known) && !matcher_wants_record(&search->matcher, cleaner, row))
            return 0;
        err = number_list_add(&search->new_places, place);
    }
    /* The key of a record that could not be split is only a guess. */
    if (err || !has_key || is_known || (!is_target && (cleaner->left_out & row_bit(row))) ||
        (cleaner->batch->records[row].fault && member_has_key(member)))
        return err;
    return slice_set_add(&member->keys, key);
}

static int take_rows(void *context, const struct cleaner *cleaner, size_t from, size_t to)
{
    struct file_search *search = context;
    int err = 0;

    matcher_use_binding(&search->matcher, cleaner->file.binding);
    for (size_t row = from; row < to && !err; row++)
        err = take_row(search, cleaner, row);
    return err;
}

static bool has_word(struct slice text, struct slice word)
{
    const char *const end = text.data + text.size;

    for (const char *at = text.data;
         word.size && at < end && (at = memmem(at, (size_t)(end - at), word.data, word.size)); at++)
        if ((at == text.data || !isalnum((unsigned char)at[-1])) &&
            (at + word.size == end || !isalnum((unsigned char)at[word.size])))
            return true;
    return false;
}

/*
 * If a file lacks its footer, skip_footer takes a row for that. An edited file has no footer, so
 * it is enough to mark a place that no record has.
 */
static int search_footer(void *context, const struct file_scan *scan)
{
    struct file_search *search = context;
    const struct slice_set *texts = &search->erasure->texts;

    if (!scan->summary.footer_rows || search->marks->places.count)
        return 0;
    for (size_t i = 0; i < texts->count; i++)
        if ((!search->is_applied || texts->items[i].size >= TELLING_SIZE) &&
            has_word(scan->summary.footer, texts->items[i]))
            return number_list_add(&search->new_places, UINT64_MAX);
    return 0;
}

static int note_dirty(struct erasure *erasure, uint64_t source)
{
    if (!source || erasure_is_dirty(erasure, source))
        return 0;

    const int err = number_list_add(&erasure->dirty, source);
    for (size_t i = erasure->dirty.count - 1; !err && i && erasure->dirty.items[i - 1] > source;
         i--) {
        erasure->dirty.items[i] = erasure->dirty.items[i - 1];
        erasure->dirty.items[i - 1] = source;
    }
    return err;
}

/* Takes the outcome of reading a file. */
static int finish_file(struct file_search *search, int outcome)
{
    struct marks *marks = search->marks;
    int err = outcome == EBADMSG ? 0 : outcome;

    for (size_t i = 0; i < search->new_places.count && !err; i++)
        err = number_list_add(&marks->places, search->new_places.items[i]);
    number_list_sort(&marks->places);
    search->erasure->news += search->new_places.count;
    search->new_places.count = 0;
    marks->is_unsearchable |= outcome == EBADMSG;
    return err || !marks_are_dirty(marks) ? err : note_dirty(search->erasure, marks->source);
}

static int search_batch(struct file_search *search, const struct batch *batch)
{
    const struct batch_meta *meta = &batch->meta;
    const struct marks place = marks_place_of(&meta->range);

    int err = erasure_get_marks(search->erasure, &place, &search->marks);
    if (err)
        return err;
    search->is_applied = meta->status == STATUS_APPLIED;
    search->has_real_keys = member_has_key(search->member) || search->is_applied;
    err = stored_file_visit_batch(search->member, batch,
                                  &(struct scan_visitor){NULL, take_rows, search_footer, search});
    if (err == EBADMSG && meta->status == STATUS_APPLIED)
        return error_prefix(
            EUCLEAN,
            "the file of batch %" PRIu64 " of table %s can no longer be read; expire it first: ",
            meta->number, slice_escape(slice_of(search->member->table->name)).string);

    err = finish_file(search, err);
    return err || !marks_are_dirty(search->marks)
               ? err
               : note_dirty(search->erasure, meta->range.converted);
}

static int search_inode(void *context, const struct inode *inode, const char *path)
{
    struct file_search *search = context;
    struct batch batch = {0};
    struct marks place;

    (void)path;
    int err = stored_file_locate(search->member, inode, &batch, &place);
    batch_release(&batch);
    /* Otherwise its batch has been searched. */
    if (err || place.from != UINT64_MAX)
        return err;
    err = erasure_get_marks(search->erasure, &place, &search->marks);
    search->is_applied = false;
    search->has_real_keys = member_has_key(search->member);
    return err ? err
               : finish_file(search,
                             stored_file_visit_inode(search->member, inode,
                                                     &(struct scan_visitor){.take_rows = take_rows,
                                                                            .context = search}));
}

static int search_files(struct erasure *erasure, struct member *member)
{
    const uint64_t first = version_state(member->version)->first_batch;
    struct file_search search = {erasure, member, {erasure, member}};
    struct batch batch = {0};
    int err = 0;

    progress_start(&erasure->job.progress, "searching files",
                   version_number(member->version) + 1 - first);
    for (uint64_t number = first; number <= version_number(member->version) && !err; number++) {
        err = batch_load(&batch, member->table->db, member->table->id, number);
        if (!err && batch.meta.kind == BATCH_DELIVERY && batch.meta.range.source)
            err = search_batch(&search, &batch);
        progress_add(&erasure->job.progress, 1);
    }
    if (!err)
        err = stored_file_list(member, search_inode, &search);
    slice_set_sort(&member->keys);
    batch_release(&batch);
    number_list_release(&search.new_places);
    return matcher_finish(&search.matcher, err);
}

/* Whether a record that has one of the target's new keys has been marked for its value already. */
static bool values_are_keys(const struct erasure *erasure)
{
    const struct pattern *by_key = &erasure->patterns[BY_KEY];

    for (size_t i = 0; i < by_key->count; i++)
        if (by_key->columns[i] == erasure->patterns[BY_VALUE].columns[0])
            return !erasure->target->next;
    return !member_has_key(erasure->target);
}

static int search_member(struct erasure *erasure, struct member *member)
{
    const bool is_target = member == erasure->target;

    int err = !is_target || member->searched_at == UINT64_MAX ? search_rows(erasure, member) : 0;
    if (!err && is_target)
        err = patterns_add_keys(erasure);

    const size_t known_keys = member->keys.count;
    if (!err)
        err = search_files(erasure, member);
    member->searched_at = erasure->news;
    if (err || !is_target || member->keys.count == known_keys)
        return err;
    erasure->news += !values_are_keys(erasure);
    return patterns_add_keys(erasure);
}

struct source_search {
    struct erasure *erasure;
    struct number_list named; /* by some file; sorted */
};

static int note_named(void *context, struct slice rest, struct slice value)
{
    struct source_search *search = context;
    struct inode inode;

    (void)rest;
    const int err = serial_unpack(value, SERIAL_TAGGED, &inode_type, &inode);
    return err ? err : number_list_add(&search->named, inode.meta.source);
}

/* A source that stands for a dirty one is dirty. So are those that nothing else would keep. */
static int spread_dirt(void *context, struct slice rest, struct slice value)
{
    struct source_search *search = context;
    struct erasure *erasure = search->erasure;
    const uint64_t source = kv_key_take(&rest);
    struct number_list others = {0};
    struct source_record record;

    int err = serial_unpack(value, SERIAL_TAGGED, &source_record_type, &record);
    if (!err)
        err = source_list_others(erasure->store->db, source, &others);
    if (!err && !record.users)
        err = note_dirty(erasure, source);
    for (size_t i = 0; i < others.count && !err; i++)
        if (erasure_is_dirty(erasure, others.items[i]))
            err = note_dirty(erasure, source);
    for (size_t i = 0; i < others.count && !err && erasure_is_dirty(erasure, source); i++)
        if (!number_list_has(&search->named, others.items[i]))
            err = note_dirty(erasure, others.items[i]);
    number_list_release(&others);
    return err;
}

/* The file of a batch that is edited goes whole, though only its converted form had the records. */
static int follow_batches(struct erasure *erasure, struct table *table)
{
    int err = 0;

    for (uint64_t number = version_state(table->published)->first_batch;
         number <= version_number(table->published) && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, number);
        if (err || !erasure_edits(erasure, &meta))
            continue;
        err = relatives_add(erasure, table);
        if (!err)
            err = note_dirty(erasure, meta.range.converted);
        if (!err && !meta.range.edits)
            err = note_dirty(erasure, meta.range.source);
    }
    return err;
}

static int close_dirty(struct erasure *erasure)
{
    struct source_search search = {erasure};
    struct kv *db = erasure->store->db;
    struct kv_key prefix;

    int err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_INODE), note_named, &search);
    number_list_sort(&search.named);
    for (size_t before = SIZE_MAX; !err && before != erasure->dirty.count;) {
        before = erasure->dirty.count;
        err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_SOURCE), spread_dirt, &search);
        for (struct table *table = NULL; (table = catalog_next(erasure->store, table));)
            if (!err && table_is_usable(table))
                err = follow_batches(erasure, table);
    }
    number_list_release(&search.named);
    return err;
}

static struct member *find_unsearched(const struct erasure *erasure)
{
    struct member *member = erasure->target;

    while (member && (member->searched_at == erasure->news || !member->version->definition))
        member = member->next;
    return member;
}

int search_run(struct erasure *erasure)
{
    int err = relatives_add_all(erasure);

    for (struct member *member; !err && (member = find_unsearched(erasure));) {
        err = search_member(erasure, member);
        if (err || find_unsearched(erasure))
            continue;
        /* A table that once followed a member may still use its sources. */
        err = close_dirty(erasure);
        if (!err)
            err = relatives_add_all(erasure);
    }
    return err;
}
