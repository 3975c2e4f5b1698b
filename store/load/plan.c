#include "load/plan.h"

#include "load/apply/merge.h"
#include "load/classify_cells.h"
#include "load/read/scan.h"
#include "storage/table/remembered.h"

struct planning {
    struct classifier classifier;
    struct file_scan *scan;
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
    const bool is_usual =
        !schema->snapshot_by.count && !schema->versions && !schema->partial && !scan->parts.count;
    struct planning planning = {
        {binding, scan->cleaner.sequence_kinds, binding->policies, binding->columns->count,
         .kv = txn->kv, .table = txn->table->id, .earlier = original ? original->latest : 0},
        scan,
    };

    txn_set_columns(txn, binding->columns);
    return merge_run(
        txn,
        &(struct merge_request){
            .winners = scan_winners(scan),
            .rule = is_usual ? decide_usually : decide_any,
            .context = is_usual ? (void *)&planning.classifier : &planning,
            .visits_all = schema->snapshot,
            .may_visit = schema->snapshot_by.count ? overlaps_scope : NULL,
            .writes_rows = writes_rows,
            .wants_digest = !writes_rows || schema->snapshot || schema->query.hold_count ||
                            load->approved.meta.number,
            .may_be_held = !original && ((schema->snapshot && has_rows) ||
                                         schema->query.hold_count || load->approved.meta.number),
            .new_keys = has_rows && schema->key.count ? new_keys : NULL,
        });
}
