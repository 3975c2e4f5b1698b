#include "load/input.h"

#include <errno.h>

#include "command/follow.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

/* A line that the append completes is read again, as the start of the batch. */
static int follow_last_line(struct attempt *attempt, struct version *base, const struct node *node)
{
    struct resumption *resumption = &attempt->resumption;

    int err = resumption_examine(resumption, base, node, attempt->delivery->draft);
    if (err)
        return err;
    if (!resumption->may_continue || resumption->why_held[0]) {
        err = resumption_add_line_end(base->table, node, attempt->delivery->draft,
                                      &attempt->line_end);
        attempt->cargo.before.lines -= attempt->line_end.size == 0;
        return err;
    }
    attempt->cargo.before = resumption->before;
    buffer_set(&attempt->head, buffer_text(&resumption->line));
    return buffer_status(&attempt->head);
}

/*
 * If a restore took a file's rows back, its fingerprint must not say that they are applied. Rows
 * that an undo took out are to stay out, so there it does.
 */
static int disown_restored(const struct version *base, struct text path, const struct node *node,
                           struct progress *progress)
{
    const struct table *table = base->table;
    struct applied_path applied;
    uint64_t undone;

    int err = path_get(table->db, table->id, path, &applied);
    if (err || applied.progress.fingerprint == node->facts.progress.fingerprint)
        return err;
    err = undo_find_in_source(table, version_number(base), node->facts.source, node->facts.size,
                              &undone);
    if (!err && !undone)
        progress->fingerprint = ~progress->fingerprint;
    return err;
}

static int choose_append(struct attempt *attempt, struct version *base, struct text path)
{
    const struct delivery *delivery = attempt->delivery;
    const struct schema *schema = version_schema(base);
    struct table *table = delivery->table;
    struct cargo *cargo = &attempt->cargo;
    struct applied_path last;
    struct node node = {0};

    int err = written_file_refresh(table, &delivery->file, &node);
    attempt->is_detached = err == ENOENT;
    if (err && err != ENOENT)
        return err;
    if (!attempt->is_detached && node.facts.size) {
        if (node.facts.standing != STANDING_APPLIED || !node.facts.progress.dialect || !schema ||
            schema->snapshot)
            return DELIVERY_NEEDS_WHOLE;
        cargo->before = node.facts.progress;
        if (cargo->before.last_size)
            err = follow_last_line(attempt, base, &node);
        if (!err && node.facts.batch < version_state(base)->last_restore)
            err = disown_restored(base, path, &node, &cargo->before);
        cargo->from = node.facts.size + attempt->line_end.size - attempt->head.size;
        return err;
    }
    if (cargo->before.dialect)
        return 0;
    if (attempt->is_detached && delivery->file.node.facts.size && schema && schema->snapshot)
        return DELIVERY_NEEDS_WHOLE;

    if (!attempt->is_detached && !delivery->is_stream)
        attempt->origin = path;
    err = path_get(table->db, table->id, path, &last);
    cargo->fallback =
        last.progress.dialect ? last.progress.dialect : version_state(base)->habits.dialect;
    return err;
}

static int choose_rename(struct attempt *attempt)
{
    struct table *table = attempt->delivery->table;
    struct node node;

    int err = node_get(table, attempt->delivery->file.node.id, &node);
    if (!err)
        err = source_pin(&table->store->depot, node.facts.source);
    if (err)
        return err;
    attempt->pinned = attempt->cargo.source = node.facts.source;
    attempt->cargo.to = node.facts.size;
    if (node.facts.is_appendage)
        attempt->origin = (struct text){0};
    if (node.facts.standing != STANDING_WAITING || attempt_proposes(attempt))
        return 0;

    err = batch_load(&attempt->approved, table->db, table->id, node.facts.batch);
    if (err || attempt->approved.facts.status == STATUS_FAILED) {
        attempt->approved.facts.number = 0;
        return err;
    }
    attempt->origin = attempt->approved.origin;
    attempt->cargo.first_time = attempt->approved.facts.cargo.first_time;
    return 0;
}

int attempt_choose_cargo(struct attempt *attempt, const struct pending *pending)
{
    const struct delivery *delivery = attempt->delivery;
    const struct draft *draft = attempt->copy ? attempt->copy : delivery->draft;
    struct text path = path_below_top(buffer_text(&attempt->shown_path));
    struct cargo *cargo = &attempt->cargo;
    int err = 0;

    *cargo = attempt->is_aside ? (struct cargo){0} : delivery->cargo;
    cargo->time = cargo->time ? cargo->time : pending->batch.facts.time;
    cargo->first_time = cargo->first_time ? cargo->first_time : cargo->time;
    attempt->line_end.size = 0;
    attempt->origin = path;
    resumption_release(&attempt->resumption);
    if (!attempt->is_aside)
        attempt->head.size = 0;

    if (attempt->is_aside) {
        attempt->origin = attempt->is_appendage ? (struct text){0} : path;
    } else if (delivery->arrival == ARRIVAL_APPEND) {
        attempt->origin = (struct text){0};
        err = choose_append(attempt, pending->base, path);
    } else if (delivery->arrival == ARRIVAL_RENAME) {
        err = choose_rename(attempt);
    } else if (delivery->arrival == ARRIVAL_REPLAY) {
        attempt->origin = delivery->origin;
    }
    attempt->content =
        draft ? content_of_draft(draft)
              : (struct content){.source = cargo->source, .from = cargo->from, .to = cargo->to};
    attempt->content.head = buffer_text(&attempt->head);
    return err;
}

static int make_head(struct attempt *attempt, uint64_t document)
{
    struct table *table = attempt->delivery->table;
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    struct csv_dialect dialect = {0};

    struct buffer cut_line = attempt->head;

    attempt->head = (struct buffer){0};
    int err = document_get_dialect(table->db, table->id, document, &dialect);
    if (!err && schema)
        err = csv_dialect_add_head(&dialect, &schema->csv, &attempt->head);
    buffer_add_text(&attempt->head, buffer_text(&cut_line));
    buffer_release(&cut_line);
    csv_dialect_release(&dialect);
    version_release(version);
    return err ? err : buffer_status(&attempt->head);
}

int attempt_set_aside(struct attempt *attempt)
{
    const struct delivery *delivery = attempt->delivery;
    struct depot *depot = &delivery->table->store->depot;
    const struct cargo *cargo = &attempt->cargo;
    uint64_t dialect = cargo->before.dialect;
    int err = 0;

    if (!dialect && attempt->intake && attempt->intake->progress.is_headless)
        dialect = cargo->fallback;
    attempt->is_aside = true;
    attempt->is_appendage = dialect != 0;
    if (dialect)
        err = make_head(attempt, dialect);
    if (err || delivery->draft)
        return err;

    err = draft_new(depot, &attempt->copy);
    if (!err)
        err = content_copy(depot, attempt->content, attempt->copy);
    return err ? err : draft_seal(attempt->copy);
}
