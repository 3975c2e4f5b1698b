#include <errno.h>

#include "load/state.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

struct text path_below_top(struct text path)
{
    const char *slash = memchr(path.data, '/', path.size);

    return slash ? text_after(path, (size_t)(slash + 1 - path.data)) : path;
}

int written_file_refresh(struct table *table, const struct written_file *file, struct node *node)
{
    struct attributes wanted = node_attributes(&file->node);

    if (!file->node.id)
        return ENOENT;
    if (file->is_stored) {
        int err = node_get(table, file->node.id, node);

        if (!err)
            node_change(node, file->changes, &wanted);
        return err;
    }

    /* Another of its writers may have stored it since. */
    int err = node_get(table, file->node.id, node);
    if (err != ENOENT)
        return err;
    err = node_get(table, file->node.facts.parent, node);
    *node = file->node;
    return err ? err : node_make_way(table, node, node->id);
}

/* A node for review/ that is not the delivered file's own, but has its owner and mode. */
static int make_stand_in(const struct delivery *delivery, struct node *node)
{
    const struct node_facts *model = &delivery->file.node.facts;
    struct node review;
    int err = node_get(delivery->table, FILE_REVIEW, &review);

    if (err)
        return err;
    if (!model->mode) {
        review.facts.mode = S_IFREG | (review.facts.mode & 0666);
        model = &review.facts;
    }
    node_init(node, delivery->table, (struct file_place){FILE_REVIEW, ""}, (mode_t)model->mode,
              &(struct caller){(uid_t)model->uid, (gid_t)model->gid});
    return 0;
}

/* Makes the bytes that were read a source, or a part of one, and says which in the cargo. */
static int store_bytes(struct attempt *attempt, struct node *file, struct cargo *cargo)
{
    const struct delivery *delivery = attempt->delivery;
    struct depot *depot = &delivery->table->store->depot;
    struct draft *draft = attempt->copy ? attempt->copy : delivery->draft;
    struct text lead = buffer_text(&attempt->head);

    if (!draft)
        return 0;
    cargo->source = cargo->from = 0;
    if (file && delivery->arrival == ARRIVAL_APPEND && !attempt->is_aside) {
        lead = buffer_text(&attempt->line_end);
        cargo->source = file->facts.source;
        cargo->from = file->facts.size + lead.size - attempt->head.size;
    }
    cargo->to = cargo->from + attempt->head.size + draft->size;

    int err = source_add_bytes(depot, &cargo->source, lead);
    if (!err)
        err = source_add_draft(depot, &cargo->source, draft);
    if (file) {
        file->facts.source = cargo->source;
        file->facts.size = cargo->to;
    }
    return err ? err : draft_forget(delivery->absorbed);
}

/* Finds the node that is to have the bytes. An applied delivery may have none. */
static int find_file(struct attempt *attempt, const struct batch *batch, struct node *node,
                     bool *has_node)
{
    const struct delivery *delivery = attempt->delivery;
    bool is_refused = batch->facts.status >= STATUS_HELD;
    bool is_spared = delivery->spares_file || attempt->breakdown.code;
    int err = ENOENT;

    if (!attempt->is_aside && !attempt->is_detached &&
        !(is_refused && is_spared && delivery->file.is_stored && !attempt_proposes(attempt)))
        err = written_file_refresh(delivery->table, &delivery->file, node);
    *has_node = !err;
    if (err != ENOENT)
        return err;
    if (batch->facts.status == STATUS_APPLIED)
        return 0;

    *has_node = true;
    err = make_stand_in(delivery, node);
    node->facts.source = batch->facts.cargo.source;
    node->facts.size = batch->facts.cargo.to;
    return err;
}

/* Applied files go to, or stay in, staging/; all others review/. */
static int move_file(struct attempt *attempt, struct pending *pending, struct node *node)
{
    const struct delivery *delivery = attempt->delivery;
    struct table *table = delivery->table;
    struct text below = path_below_top(text_of(delivery->path));
    uint64_t number = pending_number(pending);
    struct buffer path = {0};

    if (pending->batch.facts.status < STATUS_HELD && !attempt->is_stale) {
        if (delivery->arrival != ARRIVAL_RENAME)
            return 0;
        return node_settle(table, node, attempt_proposes(attempt) ? FILE_REVIEW : FILE_STAGING,
                           below, delivery->spares_file ? number : 0);
    }

    int err = node_path(table, node_place(node), &path);
    if (!err && (!node->name[0] || !text_starts_with(buffer_text(&path), "review/"))) {
        err = node_settle(table, node, FILE_REVIEW, below, number);
        if (!err)
            err = node_path(table, node_place(node), &path);
    }
    if (!err)
        pending_say(pending, "it waits as %s", text_show(buffer_text(&path)).string);
    buffer_release(&path);
    return err;
}

/* What a table remembers of an applied file, beside its rows. */
static int remember(struct attempt *attempt, struct batch_facts *facts)
{
    const struct intake *intake = attempt->intake;
    const struct table *table = attempt->delivery->table;
    struct habits *habits = &facts->state.habits;
    struct applied_path applied = {facts->cargo.source, facts->after};
    struct text path = path_below_top(buffer_text(&attempt->shown_path));
    int err = 0;

    habits->dialect = facts->after.dialect;
    habits->sequence_kinds = intake->cleaner.sequence_kinds;
    habits_set_seen(habits, intake->binding.marker_field != NO_FIELD,
                    intake->footer_size ? intake->footer_rows : UINT64_MAX);
    facts->state.next_ordinal = intake->cleaner.ordinal;
    if (intake->binding.schema->snapshot) {
        habits->snapshot_dialect = facts->after.dialect;
        err = document_put(table->db, table->id, buffer_text(&intake->cleaner.highest),
                           &habits->snapshot_highest);
    }
    /* A held append that was approved is no beginning of the file that it was for. */
    bool is_appendage = !attempt->origin.size && !facts->cargo.before.dialect && !facts->is_stream;
    if (!err && !attempt->is_detached && !is_appendage)
        err = path_put(table->db, table->id, path, facts->number, &applied);
    if (!err && attempt->origin.size && !text_equal(attempt->origin, path))
        err = path_put(table->db, table->id, attempt->origin, facts->number, &applied);
    return err;
}

int attempt_place(void *context, struct pending *pending, struct batch *batch)
{
    struct attempt *attempt = context;
    struct delivery *delivery = attempt->delivery;
    struct table *table = delivery->table;
    struct batch_facts *facts = &batch->facts;
    bool is_applied = facts->status == STATUS_APPLIED;
    struct node node = {0};
    bool has_node;

    int err = find_file(attempt, batch, &node, &has_node);
    /* The file may have been added to, or emptied, without a batch while a large one was read. */
    if (!err && has_node && is_applied && delivery->arrival == ARRIVAL_APPEND &&
        node.facts.size + attempt->line_end.size != attempt->cargo.from + attempt->head.size)
        has_node = false;
    if (!err)
        err = store_bytes(attempt, has_node ? &node : NULL, &facts->cargo);
    if (!err && is_applied)
        err = document_put_dialect(table->db, table->id, attempt->intake->binding.header,
                                   &facts->after.dialect);
    if (!err && is_applied)
        err = remember(attempt, facts);
    if (!err && has_node) {
        bool is_as_read =
            node.facts.source == facts->cargo.source && node.facts.size == facts->cargo.to;

        node.facts.standing = !is_as_read  ? STANDING_LOOSE
                              : is_applied ? STANDING_APPLIED
                                           : STANDING_WAITING;
        node.facts.batch = facts->number;
        node.facts.is_spoiled = false;
        node.facts.is_appendage =
            !is_applied && (attempt->is_appendage ||
                            (delivery->arrival == ARRIVAL_RENAME && node.facts.is_appendage));
        node.facts.progress = facts->after;
        err = move_file(attempt, pending, &node);
        if (!err)
            err = node_put(table, &node);
    }
    delivery->file_is_stored =
        delivery->file.is_stored || (has_node && node.id == delivery->file.node.id);

    /* On a full disk, removing the file from review/ must be enough to make room. */
    if (attempt->breakdown.code || delivery->write_error)
        facts->cargo = (struct cargo){0};
    return err;
}
