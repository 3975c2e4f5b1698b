/* The commands that can be written to `control`. */
#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "command/define.h"
#include "command/follow.h"
#include "command/rewrite.h"
#include "load/commit/batch_lock.h"

struct command {
    struct table *table;
    struct user_name user;
    struct text argument;
    const struct verb *verb;
    bool is_audited; /* its failure is a batch already */
};

struct verb {
    const char *words;
    int (*run)(struct command *command, struct pending *pending);
};

/* Reads the argument as the number of one of the table's batches. */
static int read_batch(const struct command *command, const struct pending *pending,
                      bool may_be_expired, uint64_t *number)
{
    uint64_t newest = version_number(pending->base);
    uint64_t first = version_state(pending->base)->first_batch;

    if (!text_to_number(command->argument, number))
        return error_set(EINVAL, "it needs a batch's number, as in \"%s 7\"", command->verb->words);
    if (*number == 0 || *number > newest)
        return error_set(EINVAL, "there is no batch %" PRIu64 "; the newest is %" PRIu64, *number,
                         newest);
    if (*number < first && !may_be_expired)
        return error_set(EINVAL, "batch %" PRIu64 " has expired; the oldest kept is %" PRIu64,
                         *number, first);
    return 0;
}

static int find_waiting(struct table *table, uint64_t batch, struct node *node)
{
    struct number_list files = {0};
    struct address prefix;
    bool is_found = false;

    int err = db_list_numbers(table->db, address_of(&prefix, SPACE_UNSETTLED, table->id), &files);
    for (size_t i = 0; i < files.count && !err && !is_found; i++) {
        err = node_get(table, files.items[i], node);
        is_found = !err && node->facts.standing == STANDING_WAITING && node->facts.batch == batch;
        err = err == ENOENT ? 0 : err;
    }
    number_list_release(&files);
    if (err || is_found)
        return err;
    return error_set(EINVAL, "no file in review/ has batch %" PRIu64 " as its plan; see status.txt",
                     batch);
}

static int run_approve(struct command *command, struct pending *pending)
{
    struct table *table = command->table;
    struct delivery delivery = {
        .table = table, .arrival = ARRIVAL_RENAME, .user = command->user, .is_command = true};
    struct node *node = &delivery.file.node;
    struct batch planned = {0};
    struct buffer place = {0};
    struct buffer path = {0};
    uint64_t number;

    int err = read_batch(command, pending, true, &number);
    if (!err)
        err = batch_load(&planned, table->db, table->id, number);
    if (!err && planned.facts.status == STATUS_FAILED)
        err = error_set(EINVAL,
                        "batch %" PRIu64
                        " failed, and has no plan; mend its file, and move it to staging/",
                        number);
    if (!err && planned.facts.kind == BATCH_RESTORE)
        err = error_set(EINVAL,
                        "batch %" PRIu64
                        " is a restore, and has no file; write \"restore N\" to carry one out",
                        number);
    if (!err)
        err = find_waiting(table, number, node);
    if (!err)
        err = node_path(table, node_place(node), &place);
    if (!err) {
        /*
         * A held file goes back where it was delivered; a held append, beside the file it was for.
         */
        bool was_staged = text_starts_with(planned.file, "staging/");

        buffer_add_string(&path, "staging/");
        buffer_add_text(&path, path_below_top(was_staged ? planned.file : buffer_text(&place)));
        delivery.path = buffer_string(&path);
        delivery.file.is_stored = true;
        delivery.spares_file = node->facts.is_appendage;
        err = path.failed ? buffer_status(&path) : deliver(&delivery);
        command->is_audited = delivery.is_recorded;
    }
    batch_release(&planned);
    buffer_release(&place);
    buffer_release(&path);
    return err;
}

static int run_restore(struct command *command, struct pending *pending)
{
    uint64_t number;
    int err = read_batch(command, pending, false, &number);

    pending->batch.facts.kind = BATCH_RESTORE;
    if (!err)
        err = restore(pending, number);
    pending_say(pending, "%s %" PRIu64, command->verb->words, number);
    return err ? err : pending_publish(pending, restore_paths, NULL);
}

static int run_plan_restore(struct command *command, struct pending *pending)
{
    pending->batch.facts.status = STATUS_PROPOSED;
    return run_restore(command, pending);
}

static int run_undo(struct command *command, struct pending *pending)
{
    uint64_t number;
    int err = read_batch(command, pending, false, &number);

    return err ? err : undo(command->table, number, pending->batch.user);
}

static int run_expire(struct command *command, struct pending *pending)
{
    int err = read_batch(command, pending, true, &pending->expire_before);

    pending_say(pending, "expire %" PRIu64, pending->expire_before);
    return err ? err : pending_publish(pending, NULL, NULL);
}

static int run_drop_column(struct command *command, struct pending *pending)
{
    const struct layout *old = pending->layout;
    size_t doomed = name_index_find(&old->names, command->argument);
    struct layout *layout = NULL;

    if (doomed >= old->count)
        return error_set(EINVAL, "the table has no such column; see columns.csv");
    if (schema_names_column(pending->definition->schema, old->columns[doomed].name))
        return error_set(EINVAL,
                         "the definition names that column; take it out of schema.sql first");
    if (old->count == 1)
        return error_set(EINVAL, "that is the table's only column");

    pending_say(pending, "drop column %s", text_show(old->columns[doomed].name).string);
    int err = layout_new(old, &layout);
    for (size_t i = 0; i < old->count && !err; i++)
        if (i != doomed)
            err = layout_add(layout, old->columns[i]);
    if (!err)
        err = reshape(pending, layout);
    layout_release(layout);
    return err ? err : pending_publish(pending, NULL, NULL);
}

static int run_drop(struct command *command, struct pending *pending)
{
    struct table_name name = table_name(command->table);

    (void)pending;
    if (!text_equal(command->argument, text_of(name.string)))
        return error_set(EINVAL, "to remove this table and all of its rows, write \"drop %s\"",
                         text_show(text_of(name.string)).string);
    return catalog_drop(command->table);
}

static const struct verb verbs[] = {
    {"approve", run_approve}, {"restore", run_restore},         {"plan restore", run_plan_restore},
    {"undo", run_undo},       {"drop column", run_drop_column}, {"expire", run_expire},
    {"drop", run_drop},
};

static struct text take_word(struct text *line)
{
    struct text word = {line->data, 0};

    while (word.size < line->size && line->data[word.size] != ' ' && line->data[word.size] != '\t')
        word.size++;
    *line = text_trim(text_after(*line, word.size));
    return word;
}

static struct text unquote(struct text text)
{
    if (text.size >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
        text.data[text.size - 1] == text.data[0])
        return (struct text){text.data + 1, text.size - 2};
    return text;
}

static int parse(struct command *command, struct text line)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        struct text words = text_of(verbs[i].words);
        struct text rest = line;
        bool matches = true;

        while (words.size && matches)
            matches = text_equal_any_case(take_word(&words), take_word(&rest));
        /* `drop column` alone drops a table that is called "column". */
        if (matches && (rest.size || verbs[i].run != run_drop_column)) {
            command->verb = &verbs[i];
            command->argument = unquote(rest);
            return 0;
        }
    }
    return error_set(EINVAL,
                     "not a command; they are approve N, restore N, plan restore N, undo N, "
                     "drop column C, expire N and drop NAME");
}

static int run_command(void *context)
{
    struct command *command = context;
    struct pending pending;

    int err = undo_resume(command->table);
    if (err && command->verb->run != run_drop)
        return err;
    pending_begin(&pending, command->table, BATCH_COMMAND, text_of("control"),
                  text_of(command->user.string));
    err = command->verb->run(command, &pending);
    pending_release(&pending);
    return err;
}

int table_command(struct table *table, struct text line, const struct caller *caller)
{
    struct command command = {.table = table, .user = user_name(caller->uid)};

    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    line = text_trim(line);
    if (!line.size)
        return 0;

    int err = parse(&command, line);
    if (!err && command.verb->run != run_drop)
        follow_catch_up(table);
    if (!err && command.verb->run == run_expire)
        follow_feed_all(table);
    if (!err)
        err = gate_pass(table, PASSAGE_LARGE, run_command, &command);
    if (!err)
        chore_wake(&table->store->reclaimer);
    if (!err || command.is_audited || table->is_dropped || err == EROFS)
        return err;

    struct error cause;
    error_save(&cause, error_prefix(err == EBUSY ? EINVAL : err, "%s: ", text_show(line).string));
    audit_failure(table, BATCH_COMMAND, "control", caller->uid, NULL, NULL);
    return error_restore(&cause);
}
