/* The commands that can be written to `control`. */
#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "command/define.h"
#include "command/follow.h"
#include "command/rewrite.h"
#include "command/undo.h"
#include "load/commit/batch_lock.h"
#include "load/delivery.h"
#include "load/directory_archive.h"
#include "storage/table/registry.h"

struct command {
    struct table *table;
    struct user_name user;
    struct slice argument;
    const struct verb *verb;
    bool is_audited; /* its failure has already been recorded as a batch */
};

struct verb {
    const char *words;
    int (*run)(struct command *command, struct table_txn *txn);
    bool only_plans;
    bool rereads;
};

/* Reads the argument as the number of one of the table's batches. */
static int read_batch(const struct command *command, const struct table_txn *txn,
                      bool may_be_expired, uint64_t *number)
{
    uint64_t newest = version_number(txn->base);
    uint64_t first = version_state(txn->base)->first_batch;

    if (!slice_to_number(command->argument, number))
        return error_set(EINVAL, "it needs a batch's number, as in \"%s 7\"", command->verb->words);
    if (*number == 0 || *number > newest)
        return error_set(EINVAL, "there is no batch %" PRIu64 "; the newest is %" PRIu64, *number,
                         newest);
    if (*number < first && !may_be_expired)
        return error_set(EINVAL, "batch %" PRIu64 " has expired; the oldest kept is %" PRIu64,
                         *number, first);
    return 0;
}

static int find_waiting(struct table *table, uint64_t batch, struct inode *inode)
{
    struct number_list files = {0};
    struct kv_key prefix;
    bool is_found = false;

    int err = kv_list_numbers(table->db, kv_key_of(&prefix, KEYSPACE_UNAPPLIED, table->id), &files);
    for (size_t i = 0; i < files.count && !err && !is_found; i++) {
        err = inode_get(table->db, table, files.items[i], inode);
        is_found = !err && inode->meta.state == FILE_WAITING && inode->meta.batch == batch;
        err = err == ENOENT ? 0 : err;
    }
    number_list_release(&files);
    if (err || is_found)
        return err;
    return error_set(EINVAL, "no file in review/ has batch %" PRIu64 " as its plan; see status.txt",
                     batch);
}

static int run_approve(struct command *command, struct table_txn *txn)
{
    struct table *table = command->table;
    struct delivery delivery = {
        .table = table, .origin = ORIGIN_RENAME, .user = command->user, .has_batch_lock = true};
    struct inode *inode = &delivery.file.inode;
    struct directory_archive archive = {table, version_schema(txn->base), inode};
    struct batch planned = {0};
    struct buffer place = {0};
    struct buffer path = {0};
    uint64_t number;

    int err = read_batch(command, txn, true, &number);
    if (!err)
        err = batch_load(&planned, txn->kv, table->id, number);
    if (!err && planned.meta.status == STATUS_FAILED)
        err = error_set(EINVAL,
                        "batch %" PRIu64
                        " failed, and has no plan; mend its file, and move it to staging/",
                        number);
    if (!err && planned.meta.kind == BATCH_RESTORE)
        err = error_set(EINVAL,
                        "batch %" PRIu64
                        " has no file; write \"restore N\", \"undo N\" or \"reread N\"",
                        number);
    if (!err)
        err = find_waiting(table, number, inode);
    if (!err)
        err = inode_path(txn->kv, table, inode_place(inode), &place);
    if (!err && inode_is_directory(inode))
        err = directory_archive_make(&archive, &delivery);
    if (!err && inode_is_directory(inode) && !archive.source)
        err = error_set(EINVAL, "all the files of that directory have been applied");
    if (!err) {
        /* A held file goes back where it was delivered; a held append goes beside its file. */
        bool was_staged = path_area(planned.file) != AREA_REVIEW;

        buffer_add_string(&path, inode->meta.is_fix ? "fixes/" : "staging/");
        buffer_add_slice(&path, path_below_top(was_staged ? planned.file : buffer_slice(&place)));
        delivery.path = buffer_string(&path);
        delivery.file.is_stored = true;
        delivery.replaces_nothing = inode_is_directory(inode);
        delivery.keeps_file_unless_applied = inode->meta.is_append_fragment;
        err = path.failed ? buffer_status(&path) : delivery_run(&delivery);
        command->is_audited = delivery.state == DELIVERY_RECORDED;
    }
    directory_archive_release(&archive);
    batch_release(&planned);
    buffer_release(&place);
    buffer_release(&path);
    return err;
}

static int run_restore(struct command *command, struct table_txn *txn)
{
    uint64_t number;
    int err = read_batch(command, txn, false, &number);

    txn->batch.meta.kind = BATCH_RESTORE;
    if (command->verb->only_plans)
        txn->batch.meta.status = STATUS_PROPOSED;
    if (!err)
        err = table_restore(txn, number);
    txn_note(txn, "%s %" PRIu64, command->verb->words, number);
    return err ? err : txn_commit(txn, restore_checkpoints, NULL);
}

static int run_undo(struct command *command, struct table_txn *txn)
{
    struct undo_request request = {0, txn->batch.user, command->verb->rereads,
                                   command->verb->only_plans};
    int err = read_batch(command, txn, false, &request.batch);

    return err ? err : undo_run(command->table, &request);
}

static int run_expire(struct command *command, struct table_txn *txn)
{
    int err = read_batch(command, txn, true, &txn->expire_before);

    txn_note(txn, "expire %" PRIu64, txn->expire_before);
    return err ? err : txn_commit(txn, NULL, NULL);
}

static int run_drop_column(struct command *command, struct table_txn *txn)
{
    const struct column_set *old = txn->columns;
    size_t doomed = name_index_find(&old->names, command->argument);
    struct column_set *columns = NULL;

    if (doomed >= old->count)
        return error_set(EINVAL, "the table has no such column; see columns.csv");
    if (schema_names_column(txn->definition->schema, old->items[doomed].name))
        return error_set(EINVAL,
                         "the definition names that column; take it out of schema.sql first");
    if (old->count == 1)
        return error_set(EINVAL, "that is the table's only column");

    txn_note(txn, "drop column %s", slice_escape(old->items[doomed].name).string);
    int err = column_set_new(old, &columns);
    for (size_t i = 0; i < old->count && !err; i++)
        if (i != doomed)
            err = column_set_add(columns, old->items[i]);
    if (!err)
        err = table_reshape(txn, columns);
    column_set_release(columns);
    return err ? err : txn_commit(txn, NULL, NULL);
}

static int run_drop(struct command *command, struct table_txn *txn)
{
    struct table_name name = table_name(command->table);

    (void)txn;
    if (!slice_equal(command->argument, slice_of(name.string)))
        return error_set(EINVAL, "to remove this table and all of its rows, write \"drop %s\"",
                         slice_escape(slice_of(name.string)).string);
    return registry_drop(command->table);
}

static const struct verb verbs[] = {
    {"approve", run_approve},
    {"restore", run_restore},
    {"plan restore", run_restore, .only_plans = true},
    {"undo", run_undo},
    {"plan undo", run_undo, .only_plans = true},
    {"reread", run_undo, .rereads = true},
    {"plan reread", run_undo, .only_plans = true, .rereads = true},
    {"drop column", run_drop_column},
    {"expire", run_expire},
    {"drop", run_drop},
};

static struct slice take_word(struct slice *line)
{
    struct slice word = {line->data, 0};

    while (word.size < line->size && line->data[word.size] != ' ' && line->data[word.size] != '\t')
        word.size++;
    *line = slice_trim(slice_after(*line, word.size));
    return word;
}

static struct slice unquote(struct slice text)
{
    if (text.size >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
        text.data[text.size - 1] == text.data[0])
        return (struct slice){text.data + 1, text.size - 2};
    return text;
}

static int parse(struct command *command, struct slice line)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        struct slice words = slice_of(verbs[i].words);
        struct slice rest = line;
        bool matches = true;

        while (words.size && matches)
            matches = slice_equal_any_case(take_word(&words), take_word(&rest));
        /* `drop column` alone drops a table that is called "column". */
        if (matches && (rest.size || verbs[i].run != run_drop_column)) {
            command->verb = &verbs[i];
            command->argument = unquote(rest);
            return 0;
        }
    }
    return error_set(EINVAL, "not a command; they are approve N, restore N, undo N, reread N, the "
                             "last three after plan, "
                             "drop column C, expire N and drop NAME");
}

static int run_command(struct kv *kv, void *context)
{
    struct command *command = context;
    struct table_txn txn;

    int err = undo_resume_locked(command->table);
    if (err && command->verb->run != run_drop)
        return err;
    txn_begin(&txn, kv, command->table, BATCH_COMMAND, slice_of("control"),
              slice_of(command->user.string));
    err = command->verb->run(command, &txn);
    txn_release(&txn);
    return err;
}

int table_command(struct table *table, struct slice line, const struct caller *caller)
{
    struct command command = {.table = table, .user = user_name(caller->uid)};

    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    line = slice_trim(line);
    if (!line.size)
        return 0;

    int err = parse(&command, line);
    if (!err && command.verb->run != run_drop)
        follow_catch_up(table);
    if (!err)
        follow_feed_askers(table);
    if (!err && command.verb->run == run_expire)
        follow_feed_all(table);
    if (!err)
        err = batch_lock_run(table, BATCH_LOCK_LARGE, run_command, &command);
    if (!err)
        periodic_task_wake(&table->store->collector);
    if (!err || command.is_audited || table->is_dropped || err == EROFS)
        return err;

    struct error cause;
    error_save(&cause,
               error_prefix(err == EBUSY ? EINVAL : err, "%s: ", slice_escape(line).string));
    txn_record_failure(table, BATCH_COMMAND, "control", caller->uid, NULL, NULL);
    return error_restore(&cause);
}
