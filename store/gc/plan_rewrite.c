#include "gc/plan_rewrite.h"

#include <errno.h>

#include "base/thresholds.h"
#include "storage/kv/bulk_writer.h"
#include "storage/table/plan.h"

enum {
    LISTS_PROBED_MAX = 128, /* the newest */
    KEYS_PROBED = 8,
    LISTS_TRIED_MAX = 3,
    LIST_LACKS_SHARE = 8, /* a list is used if it lacks at most an eighth of the usual keys */
    LIST_SIZE_RATIO_MAX = 2,
};

struct known_list {
    struct key_list_reader reader;
    uint64_t distance; /* see measure_distance */
    uint64_t shared;   /* how many of the plan's usual keys it has */
};

struct rewrite {
    struct pace *pace;
    const struct table *table;
    uint64_t batch;
    uint64_t keys; /* how many it decided about */

    struct plan_reader plan;
    struct packed_decision usual; /* in the loaded chunk */
    uint64_t usual_count;         /* in the plan */

    struct known_list known[LISTS_TRIED_MAX + 1]; /* the nearest first; the last is spare */
    size_t known_count;
    uint64_t list; /* the one that is chosen */

    struct key_list_writer list_writer;
    struct plan_delta_encoder encoder;
    struct buffer record;
    struct buffer write_batch;
    struct bulk_writer writer;
};

/* Boyer and Moore's majority vote. */
static void find_usual(struct rewrite *rewrite)
{
    size_t lead = 0;

    while (plan_reader_next(&rewrite->plan)) {
        const struct packed_decision decision = plan_reader_packed(&rewrite->plan);

        if (!lead)
            rewrite->usual = decision;
        lead = decisions_are_alike(&decision, &rewrite->usual) ? lead + 1 : lead - 1;
    }
    plan_reader_rewind(&rewrite->plan);
}

typedef int decision_fn(struct rewrite *rewrite, const struct packed_decision *decision,
                        bool is_usual);

/* Calls `visit` for each decision, and `end_chunk`, if set, after each chunk. */
static int walk(struct rewrite *rewrite, decision_fn *visit, int (*end_chunk)(struct rewrite *))
{
    struct plan_reader *plan = &rewrite->plan;

    plan_reader_start(plan, rewrite->table->db, rewrite->table->id, rewrite->batch);
    for (;;) {
        bool has_chunk = false;

        int err = pace_yield(rewrite->pace);
        if (!err)
            err = plan_reader_load_after(plan, buffer_slice(&plan->last_key), &has_chunk);
        if (err || !has_chunk)
            return err;
        find_usual(rewrite);
        while (!err && plan_reader_next(plan)) {
            const struct packed_decision decision = plan_reader_packed(plan);

            err = visit(rewrite, &decision, decisions_are_alike(&decision, &rewrite->usual));
        }
        if (!err && plan->rest.failed)
            err = error_set(EUCLEAN, "the store is damaged: a part of a plan is malformed");
        if (!err && end_chunk)
            err = end_chunk(rewrite);
        if (err)
            return err;
    }
}

static void offer_list(struct rewrite *rewrite, uint64_t id, uint64_t distance)
{
    struct known_list *known = rewrite->known;
    size_t place = rewrite->known_count;

    for (; place && known[place - 1].distance >= distance; place--)
        known[place] = known[place - 1];
    known[place] = (struct known_list){{rewrite->table->db, rewrite->table->id, id}, distance};
    rewrite->known_count = min(rewrite->known_count + 1, LISTS_TRIED_MAX);
}

/* Lower is better: it has most of the plan's first keys, and then a near count. */
static int measure_distance(struct rewrite *rewrite, uint64_t id, uint64_t count,
                            uint64_t *distance)
{
    struct key_list_reader list = {rewrite->table->db, rewrite->table->id, id};
    const struct decision *decision;
    size_t lacking = 0;
    int err = 0;

    plan_reader_rewind(&rewrite->plan);
    for (size_t i = 0; i < KEYS_PROBED && !err && (decision = plan_reader_next(&rewrite->plan));
         i++) {
        err = key_list_reader_seek(&list, decision->key);
        lacking += !slice_equal(prefixed_key_slice(&list.key), decision->key);
    }
    key_list_reader_release(&list);
    *distance = (uint64_t)(lacking > KEYS_PROBED / 2) << 63 |
                (max(count, rewrite->keys) - min(count, rewrite->keys));
    return err;
}

/* A list whose users have all expired may be deleted at any moment, so it is left out. */
static int consider_list(struct rewrite *rewrite, uint64_t id, uint64_t first_batch, bool is_recent)
{
    struct key_list_record list;
    uint64_t distance;

    int err = key_list_get(rewrite->table->db, rewrite->table->id, id, &list);
    if (err || !list.count || list.last_user < first_batch)
        return err == ENOENT ? 0 : err;
    /* After a crash, the plan goes on with its list, which must never be made a second time. */
    if (list.last_user == rewrite->batch || id == rewrite->batch)
        rewrite->list = id;
    if (!is_recent || list.users >= KEY_LIST_USERS_MAX ||
        list.count / LIST_SIZE_RATIO_MAX > rewrite->keys ||
        list.count < rewrite->keys / LIST_SIZE_RATIO_MAX)
        return 0;
    err = measure_distance(rewrite, id, list.count, &distance);
    if (!err)
        offer_list(rewrite, id, distance);
    return err;
}

static int find_lists(struct rewrite *rewrite, uint64_t first_batch)
{
    const struct table *table = rewrite->table;
    struct number_list ids = {0};

    plan_reader_start(&rewrite->plan, table->db, table->id, rewrite->batch);

    int err = plan_reader_load_after(&rewrite->plan, (struct slice){0}, &(bool){false});
    if (!err)
        err = key_list_find_all(table->db, table->id, &ids);
    for (size_t i = 0; i < ids.count && !err; i++)
        err = consider_list(rewrite, ids.items[i], first_batch, ids.count - i <= LISTS_PROBED_MAX);
    number_list_release(&ids);
    return err;
}

static int survey_decision(struct rewrite *rewrite, const struct packed_decision *decision,
                           bool is_usual)
{
    rewrite->usual_count += is_usual;
    for (size_t i = 0; is_usual && i < rewrite->known_count; i++) {
        struct known_list *known = &rewrite->known[i];
        const int err = key_list_reader_seek(&known->reader, decision->key);

        if (err)
            return err;
        known->shared += slice_equal(prefixed_key_slice(&known->reader.key), decision->key);
    }
    return 0;
}

/* Leaves `list` 0 if the plan is best left as it is, and makes it the batch for a new list. */
static int choose_list(struct rewrite *rewrite)
{
    const int err = walk(rewrite, survey_decision, NULL);
    uint64_t most = rewrite->usual_count - rewrite->usual_count / LIST_LACKS_SHARE;

    if (err || rewrite->usual_count * 2 < rewrite->keys)
        return err;
    rewrite->list = rewrite->batch;
    for (size_t i = 0; i < rewrite->known_count; i++) {
        if (rewrite->known[i].shared >= most) {
            rewrite->list = rewrite->known[i].reader.id;
            most = rewrite->known[i].shared + 1;
        }
    }
    return 0;
}

/* A new list gets its record before its chunks, so that a crash leaves none without one. */
static int use_list(struct kv *kv, void *context)
{
    const struct rewrite *rewrite = context;
    struct key_list_record list = {0};

    const int err = key_list_get(kv, rewrite->table->id, rewrite->list, &list);
    if (err && err != ENOENT)
        return err;
    list.users += list.last_user != rewrite->batch;
    list.last_user = max(list.last_user, rewrite->batch);
    return key_list_put(kv, rewrite->table->id, rewrite->list, &list);
}

static int complete_list(struct kv *kv, void *context)
{
    const struct rewrite *rewrite = context;

    return key_list_put(kv, rewrite->table->id, rewrite->list,
                        &(struct key_list_record){rewrite->keys, 1, rewrite->batch});
}

/* It lists the other keys too, since the next batch is likely to leave them unchanged. */
static int list_key(struct rewrite *rewrite, const struct packed_decision *decision, bool is_usual)
{
    (void)is_usual;
    return key_list_writer_add(&rewrite->list_writer, decision->key, decision->line);
}

static int send(struct rewrite *rewrite)
{
    return bulk_writer_send(&rewrite->writer, &rewrite->write_batch);
}

static void start_writing(struct rewrite *rewrite)
{
    rewrite->writer = (struct bulk_writer){
        rewrite->table->db, rewrite->pace->store->budget.buffer_size, .is_compacting = true};
}

static int make_list(struct rewrite *rewrite)
{
    const struct table *table = rewrite->table;
    struct kv_key prefix;

    trace_path("key list");
    rewrite->list_writer =
        (struct key_list_writer){table->id, rewrite->list, &rewrite->write_batch};
    start_writing(rewrite);

    int err = kv_delete_all(table->db,
                            kv_key_in(&prefix, KEYSPACE_KEY_LIST_CHUNK, table->id, rewrite->list));
    if (!err)
        err = walk(rewrite, list_key, send);
    if (!err)
        err = key_list_writer_flush(&rewrite->list_writer);
    err = bulk_writer_finish(&rewrite->writer, err ? err : send(rewrite));
    return err ? err : kv_update(table->db, complete_list, rewrite);
}

static int encode_decision(struct rewrite *rewrite, const struct packed_decision *decision,
                           bool is_usual)
{
    return plan_delta_add(&rewrite->encoder, decision, is_usual);
}

static int replace_chunk(struct rewrite *rewrite)
{
    struct kv_key kv_key;

    const int err = plan_delta_finish(&rewrite->encoder, &rewrite->usual, &rewrite->record);
    if (err)
        return err;
    kv_key_in(&kv_key, KEYSPACE_PLAN, rewrite->table->id, rewrite->batch);
    kv_key_add_bytes(&kv_key, buffer_slice(&rewrite->plan.last_key));
    write_batch_add(&rewrite->write_batch, &kv_key,
                    &(struct slice){rewrite->record.data, rewrite->record.size}, 1);
    return send(rewrite);
}

static int replace_chunks(struct rewrite *rewrite)
{
    trace_path(rewrite->list == rewrite->batch ? "plan delta" : "shared key list");
    rewrite->encoder.list =
        (struct key_list_reader){rewrite->table->db, rewrite->table->id, rewrite->list};
    start_writing(rewrite);
    return bulk_writer_finish(&rewrite->writer, walk(rewrite, encode_decision, replace_chunk));
}

static void release(struct rewrite *rewrite)
{
    plan_reader_release(&rewrite->plan);
    for (size_t i = 0; i < rewrite->known_count; i++)
        key_list_reader_release(&rewrite->known[i].reader);
    key_list_writer_release(&rewrite->list_writer);
    plan_delta_encoder_release(&rewrite->encoder);
    buffer_release(&rewrite->record);
    buffer_release(&rewrite->write_batch);
}

int plan_rewrite(struct pace *pace, const struct version *version, const struct batch_meta *meta)
{
    const struct counts *counts = &meta->counts;
    const uint64_t may_be_usual = counts->unchanged + counts->inserted;
    const uint64_t keys = may_be_usual + counts->updated + counts->deleted + counts->delete_noops +
                          counts->late + counts->snapshot_deletes;
    struct rewrite rewrite = {pace, version->table, meta->number, keys, .plan.omits_after = true};

    if (meta->plan.bytes < thresholds.delta || may_be_usual * 2 < keys)
        return 0;

    int err = find_lists(&rewrite, version_state(version)->first_batch);
    const bool resumes = rewrite.list != 0;
    if (!err && !resumes)
        err = choose_list(&rewrite);
    if (!err && rewrite.list)
        err = kv_update(version->table->db, use_list, &rewrite);
    if (!err && !resumes && rewrite.list == meta->number)
        err = make_list(&rewrite);
    if (!err && rewrite.list)
        err = replace_chunks(&rewrite);
    release(&rewrite);
    return err;
}
