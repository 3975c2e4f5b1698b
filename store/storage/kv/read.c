/* Reading records, each checked against its checksum. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/env.h"

/* What a space's records are called, and its first two numbers. */
static const struct space_words {
    enum space space;
    const char *record;
    const char *numbers[2];
} space_words[] = {
    {SPACE_ROOT, "the root record", {NULL, NULL}},
    {SPACE_TABLE, "the catalog record", {"table", NULL}},
    {SPACE_BATCH, "the batch record", {"table", "batch"}},
    {SPACE_DOCUMENT, "a definition, header or column list", {"table", "document"}},
    {SPACE_GARBAGE, "the list of replaced blocks", {"table", "batch"}},
    {SPACE_INDEX, "the index entry", {"table", "block"}},
    {SPACE_BLOCK, "a block of rows", {"table", "block"}},
    {SPACE_NAME, "a file's name", {"table", "directory"}},
    {SPACE_NODE, "a file's record", {"table", "file"}},
    {SPACE_UNSETTLED, "a waiting file's mark", {"table", "file"}},
    {SPACE_PATH, "an applied path's record", {"table", NULL}},
    {SPACE_PLAN, "a part of a plan", {"table", "batch"}},
    {SPACE_REJECTS, "a part of the rejects", {"table", "batch"}},
    {SPACE_DRAFT, "an unfinished file's record", {"draft", NULL}},
    {SPACE_EXTENT, "a part of a delivered file", {"source", "up to byte"}},
    {SPACE_SPOOL, "a spool's record", {"spool", NULL}},
    {SPACE_SOURCE, "a delivered file's record", {"source", NULL}},
    {SPACE_UNUSED, "an unused source's mark", {"source", NULL}},
};

int db_damaged(struct text address, const char *is)
{
    const struct space_words *words = NULL;
    char place[96] = "";

    for (size_t i = 0; address.size && i < COUNT_OF(space_words); i++)
        if (address.data[0] == (char)space_words[i].space)
            words = &space_words[i];
    if (!words)
        return error_set(EUCLEAN, "the store is damaged: a record of no known kind %s", is);

    struct text rest = text_after(address, 1);
    for (size_t i = 0; i < COUNT_OF(words->numbers) && words->numbers[i]; i++)
        snprintf(place + strlen(place), sizeof place - strlen(place), ", %s %" PRIu64,
                 words->numbers[i], address_take(&rest));
    return error_set(EUCLEAN, "the store is damaged: %s (" DB_FILE "%s) %s", words->record, place,
                     is);
}

int db_check_unpacked(const struct address *address, const struct unpack *in)
{
    return in->failed || in->at != in->end ? db_damaged(address_text(address), "is malformed") : 0;
}

static int open_record(struct db *db, MDB_val key, MDB_val value, struct text *record)
{
    uint64_t stored;

    if (value.mv_size < CHECKSUM_SIZE)
        return db_damaged(env_text(key), "has no checksum");
    env_note_read(db, value);
    *record = (struct text){value.mv_data, value.mv_size - CHECKSUM_SIZE};
    memcpy(&stored, record->data + record->size, sizeof stored);
    if (stored != env_checksum(env_text(key), *record))
        return db_damaged(env_text(key), "fails its checksum");
    return 0;
}

struct reading {
    MDB_txn *txn;
    MDB_cursor *cursor;
    bool owns_txn;
};

static int reading_begin(struct db *db, struct reading *reading, bool with_cursor)
{
    int result = 0;

    *reading = (struct reading){.txn = db->frozen ? db->frozen : env_job_transaction()};
    if (!reading->txn) {
        result = mdb_txn_begin(db->env, NULL, MDB_RDONLY, &reading->txn);
        reading->owns_txn = !result;
    }
    if (!result && with_cursor)
        result = mdb_cursor_open(reading->txn, db->dbi, &reading->cursor);
    return result;
}

static void reading_end(struct reading *reading)
{
    if (reading->cursor)
        mdb_cursor_close(reading->cursor);
    if (reading->owns_txn)
        mdb_txn_abort(reading->txn);
}

static int find_record(struct db *db, const struct address *address,
                       int (*take)(void *context, struct text record), void *context)
{
    struct reading reading;
    struct text record = {0};
    MDB_val key = env_value(address_text(address));
    MDB_val found = {0};

    int result = reading_begin(db, &reading, false);
    if (!result)
        result = mdb_get(reading.txn, db->dbi, &key, &found);

    int err = result == MDB_NOTFOUND ? error_plain(ENOENT) : env_error(db, result);
    if (!err)
        err = open_record(db, key, found, &record);
    if (!err)
        err = take(context, record);
    reading_end(&reading);
    return err;
}

static int copy_record(void *value, struct text record)
{
    buffer_set(value, record);
    return buffer_status(value);
}

int db_get(struct db *db, const struct address *address, struct buffer *value)
{
    return find_record(db, address, copy_record, value);
}

int db_peek(struct db *db, const struct address *address,
            int (*take)(void *context, struct text record), void *context)
{
    int err = find_record(db, address, take, context);

    return err == ENOENT ? db_damaged(address_text(address), "is missing") : err;
}

int db_need(struct db *db, const struct address *address, struct buffer *value)
{
    return db_peek(db, address, copy_record, value);
}

void db_prefetch(struct db *db, const struct address *address)
{
    struct reading reading;
    MDB_val key = env_value(address_text(address));
    MDB_val found;

    /* A smaller one lies in the page that has just been read to find it. */
    if (!reading_begin(db, &reading, false) && !mdb_get(reading.txn, db->dbi, &key, &found) &&
        found.mv_size > DB_PAGE / 4)
        readahead_fetch(env_text(found));
    reading_end(&reading);
}

int db_get_numbers(struct db *db, const struct address *address, void *numbers, size_t size)
{
    struct buffer value = {0};
    int err = db_get(db, address, &value);

    if (!err) {
        struct unpack in = unpack_of(buffer_text(&value));

        unpack_numbers(&in, numbers, size);
        err = db_check_unpacked(address, &in);
    }
    buffer_release(&value);
    return err;
}

static int visit_record(struct db *db, MDB_val key, MDB_val value, size_t prefix,
                        db_visit_fn *visit, void *context)
{
    struct text record = {0};
    int err = open_record(db, key, value, &record);

    return err ? err : visit(context, text_after(env_text(key), prefix), record);
}

int db_scan(struct db *db, const struct address *start, size_t prefix, db_visit_fn *visit,
            void *context)
{
    struct reading reading;
    MDB_val key = env_value(address_text(start));
    MDB_val value;
    int err = 0;

    int result = reading_begin(db, &reading, true);
    if (!result)
        result =
            mdb_cursor_get(reading.cursor, &key, &value, key.mv_size ? MDB_SET_RANGE : MDB_FIRST);
    while (!result && env_has_prefix(key, start, prefix)) {
        err = visit_record(db, key, value, prefix, visit, context);
        if (err)
            break;
        result = mdb_cursor_get(reading.cursor, &key, &value, MDB_NEXT);
    }
    reading_end(&reading);
    if (err)
        return err == DB_STOP ? 0 : err;
    return result == MDB_NOTFOUND ? 0 : env_error(db, result);
}

int db_scan_all(struct db *db, const struct address *prefix, db_visit_fn *visit, void *context)
{
    return db_scan(db, prefix, prefix->size, visit, context);
}

int db_visit_last(struct db *db, const struct address *limit, size_t prefix, db_visit_fn *visit,
                  void *context)
{
    struct reading reading;
    MDB_val key = env_value(address_text(limit));
    MDB_val value = {0};

    int result = reading_begin(db, &reading, true);
    if (!result)
        result = mdb_cursor_get(reading.cursor, &key, &value, MDB_SET_RANGE);
    if (result == MDB_NOTFOUND)
        result = mdb_cursor_get(reading.cursor, &key, &value, MDB_LAST);
    else if (!result && !text_equal(env_text(key), address_text(limit)))
        result = mdb_cursor_get(reading.cursor, &key, &value, MDB_PREV);

    int err = result == MDB_NOTFOUND ? 0 : env_error(db, result);
    if (!result && env_has_prefix(key, limit, prefix))
        err = visit_record(db, key, value, prefix, visit, context);
    reading_end(&reading);
    return err;
}

static int take_number(void *number, struct text rest, struct text value)
{
    (void)value;
    *(uint64_t *)number = address_take(&rest);
    return 0;
}

int db_last_number(struct db *db, const struct address *prefix, uint64_t *number)
{
    struct address limit = *prefix;

    address_add(&limit, UINT64_MAX);
    *number = 0;
    return db_visit_last(db, &limit, prefix->size, take_number, number);
}

static int list_number(void *list, struct text rest, struct text value)
{
    (void)value;
    return number_list_add(list, address_take(&rest));
}

int db_list_numbers(struct db *db, const struct address *prefix, struct number_list *list)
{
    return db_scan_all(db, prefix, list_number, list);
}
