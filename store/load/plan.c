#include "load/plan.h"
#include <inttypes.h>

#include "load/apply/merge.h"
#include "load/classify_cells.h"
#include "load/read/scan.h"
#include "storage/table/remembered.h"

struct planning {
    struct classifier classifier;
    struct file_scan *scan;
    _Atomic uint64_t erased_count; /* of the keys that were erased from the table before */
};

static int decide_usually(void *context, const struct entry *stored, const struct sort_item *winner,
                          struct merge_room *room, struct merge_result *result)
{
    const struct classifier *classifier = context;

    if (classifier->binding->compares_dropped)
        return classify_again(classifier, stored, winner, room, result);
    return classify(classifier, stored, winner, room, result);
}

/* A snapshot deletes, and its guards count, only the stored rows of the regions that it mentions.
 */
static int decide_in_scope(struct classifier *classifier, struct scope *scope,
                           const struct entry *stored, const struct sort_item *winner,
                           struct merge_room *room, struct merge_result *result)
{
    struct region *region = NULL;

    if (row_is_live(&stored->row)) {
        scope_name_row(classifier->binding, stored->row.text, &room->combined);
        region = scope_find(scope, buffer_slice(&room->combined));
    }

    int err = buffer_status(&room->combined);
    if (!err && (winner || region))
        err = decide_usually(classifier, stored, winner, room, result);
    if (err || !region || result->is_soft_deleted)
        return err;
    region->live++;
    if (result->is_absence)
        region->lacking++;
    if (slice_compare(remembered_sequence(stored->sequence), scope_text(scope, region->highest)) >
        0)
        scope->older = region;
    return 0;
}

static int decide_any(void *context, const struct entry *stored, const struct sort_item *winner,
                      struct merge_room *room, struct merge_result *result)
{
    const struct planning *planning = context;
    struct classifier classifier = planning->classifier;
    const struct schema *schema = classifier.binding->schema;
    const struct scanned_part *part =
        winner ? scanned_parts_find(&planning->scan->parts, winner->row->line) : NULL;

    if (part) {
        classifier.policies = part->policies;
        classifier.width = part->width;
        classifier.lines_before = part->lines_before;
    }
    if (schema->snapshot_by.count)
        return decide_in_scope(&classifier, &planning->scan->scope, stored, winner, room, result);
    if (winner && key_is_of_version(stored->key))
        return classify_version(&classifier, stored, winner, room, result);
    if (winner && schema->partial)
        return classify_partial(&classifier, stored, winner, room, result);
    return decide_usually(&classifier, stored, winner, room, result);
}

/* An erased key is as if deleted at the sequence that it had, except that an equal one is late. */
static int decide_erased(struct planning *planning, struct slice erased, const struct entry *stored,
                         const struct sort_item *winner, struct merge_room *room,
                         struct merge_result *result)
{
    const struct scanned_part *part = scanned_parts_find(&planning->scan->parts, winner->row->line);
    struct entry deleted = *stored;

    planning->erased_count++;
    if (!erased.size || winner->row->kind == SORT_ROW_PRESENCE ||
        slice_compare(remembered_sequence(stored->sequence), erased) > 0)
        return decide_any(planning, stored, winner, room, result);
    if (slice_compare(sort_row_sequence(winner->row), erased) > 0) {
        deleted.sequence = erased;
        return decide_any(planning, &deleted, winner, room, result);
    }
    result->is_decided = true;
    result->decision.action = ACTION_LATE;
    result->decision.line = winner->row->line - (part ? part->lines_before : 0);
    result->decision.duplicates = winner->duplicates;
    result->decision.reason =
        slice_of("its key was erased, and its sequence is no higher than it was then");
    return 0;
}

static int decide_after_erasure(void *context, const struct entry *stored,
                                const struct sort_item *winner, struct merge_room *room,
                                struct merge_result *result)
{
    struct planning *planning = context;
    const struct version *version = planning->scan->version;
    const bool is_version = key_is_of_version(stored->key);
    struct slice sequence = {0};
    const struct slice key =
        is_version ? definition_split_version_key(version->definition, stored->key, &sequence)
                   : stored->key;

    const int err = winner ? erased_keys_find(&version->table->erased_keys, planning->classifier.kv,
                                              version->table->id, key, &room->erased)
                           : ENOENT;
    if (err)
        return err == ENOENT ? decide_any(context, stored, winner, room, result) : err;
    if (!is_version)
        return decide_erased(planning, buffer_slice(&room->erased), stored, winner, room, result);
    return slice_compare(sequence, buffer_slice(&room->erased)) > 0
               ? decide_any(context, stored, winner, room, result)
               : 0;
}

static bool overlaps_scope(void *context, struct slice from, struct slice to)
{
    return scope_overlaps(&((const struct planning *)context)->scan->scope, from, to);
}

int plan_make(struct load_state *load, struct table_txn *txn, bool writes_rows,
              struct key_sample *new_keys)
{
    struct file_scan *scan = load->scan;
    const struct binding *binding = &scan->binding;
    const struct schema *schema = binding->schema;
    const struct original *original = load->delivery->original;
    const bool has_rows = version_state(txn->base)->rows.rows != 0;
    const bool has_erased = txn->table->erased_keys.hashes.count != 0;
    const bool is_usual = !has_erased && !schema->snapshot_by.count && !schema->versions &&
                          !schema->partial && !scan->parts.count;
    struct planning planning = {
        {binding, scan->cleaner.sequence_kinds, binding->policies, binding->columns->count,
         .kv = txn->kv, .table = txn->table->id, .earlier = original ? original->latest : 0},
        scan,
    };

    txn_set_columns(txn, binding->columns);

    const int err =
        merge_run(txn, &(struct merge_request){
                           .winners = scan_winners(scan),
                           .rule = is_usual     ? decide_usually
                                   : has_erased ? decide_after_erasure
                                                : decide_any,
                           .context = is_usual ? (void *)&planning.classifier : &planning,
                           .visits_all = schema->snapshot,
                           .may_visit = schema->snapshot_by.count ? overlaps_scope : NULL,
                           .writes_rows = writes_rows,
                           .wants_digest = !writes_rows || schema->snapshot ||
                                           schema->query.hold_count || load->approved.meta.number,
                           .may_be_held = !original &&
                                          ((schema->snapshot && has_rows) ||
                                           schema->query.hold_count || load->approved.meta.number),
                           .new_keys = has_rows && schema->key.count ? new_keys : NULL,
                       });
    if (planning.erased_count == 1)
        txn_note(txn, "its file holds an erased key; run upsertfs erase again to remove that");
    else if (planning.erased_count)
        txn_note(txn,
                 "its file holds an erased key, and %" PRIu64
                 " more; run upsertfs erase again to remove them",
                 planning.erased_count - 1);
    return err;
}
