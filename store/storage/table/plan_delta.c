#include "storage/table/plan_delta.h"

#include <errno.h>

#include "base/byte_planes.h"
#include "base/compress.h"
#include "base/error.h"

enum {
    DELTA_MARK = 1
};

/* In a chunk the details have no size, since the flags say what they are. */
static void add_decision(struct buffer *out, struct prefixed_key *last,
                         const struct packed_decision *decision, bool sizes_details)
{
    char *at = buffer_reserve(out, (size_t)5 * PACK_NUMBER_MAX + decision->key.size +
                                       decision->details.size);

    if (!at)
        return;
    at = prefixed_key_pack_at(at, last, decision->key);
    at = pack_number_at(pack_number_at(at, decision->flags), decision->line);
    at = sizes_details ? pack_slice_at(at, decision->details) : slice_put(at, decision->details);
    out->size = (size_t)(at - out->data);
}

static int leave_out(struct plan_delta_encoder *encoder, const struct packed_decision *decision)
{
    struct number_list *runs = &encoder->runs;
    const uint64_t skipped = encoder->list.steps - encoder->run_end;

    if (!runs->count)
        buffer_set(&encoder->first_key, decision->key);
    else if (skipped && number_list_add(runs, skipped))
        return ENOMEM;
    if (runs->count % 2 == 0 && number_list_add(runs, 0))
        return ENOMEM;
    runs->items[runs->count - 1]++;
    encoder->run_end = encoder->list.steps + 1;
    return number_list_add(&encoder->lines, zigzag_between(encoder->list.line, decision->line));
}

int plan_delta_add(struct plan_delta_encoder *encoder, const struct packed_decision *decision,
                   bool is_usual)
{
    const int err = is_usual ? key_list_reader_seek(&encoder->list, decision->key) : 0;

    if (err)
        return err;
    if (is_usual && slice_equal(prefixed_key_slice(&encoder->list.key), decision->key))
        return leave_out(encoder, decision);
    add_decision(&encoder->others, &encoder->other_key, decision, true);
    return buffer_status(&encoder->others);
}

int plan_delta_finish(struct plan_delta_encoder *encoder, const struct packed_decision *usual,
                      struct buffer *record)
{
    struct buffer frame = {0};

    record->size = 0;
    buffer_add_char(record, DELTA_MARK);
    pack_number(record, encoder->list.id);
    pack_number(record, usual->flags);
    pack_slice(record, usual->details);
    pack_slice(record, buffer_slice(&encoder->first_key));

    int err = buffer_status(&encoder->first_key);
    if (!err)
        err = byte_planes_pack(&encoder->runs, record);
    if (!err)
        err = byte_planes_pack(&encoder->lines, record);
    if (!err)
        err = compress_zstd(buffer_slice(&encoder->others), COMPRESS_THOROUGH, &frame);
    buffer_add_slice(record, buffer_slice(&frame));
    buffer_release(&frame);
    encoder->first_key.size = encoder->runs.count = encoder->lines.count = 0;
    encoder->others.size = encoder->other_key.size = 0;
    return err ? err : buffer_status(record);
}

void plan_delta_encoder_release(struct plan_delta_encoder *encoder)
{
    key_list_reader_release(&encoder->list);
    buffer_release(&encoder->first_key);
    number_list_release(&encoder->runs);
    number_list_release(&encoder->lines);
    buffer_release(&encoder->others);
}

bool plan_delta_open(struct slice record, uint64_t *usual_flags)
{
    struct unpack in = unpack_of(record);

    if (unpack_number(&in) != DELTA_MARK)
        return false;
    unpack_number(&in);
    *usual_flags = unpack_number(&in);
    return true;
}

struct expansion {
    struct key_list_reader list;
    struct packed_decision usual; /* its key is the first that has it */
    struct number_list runs;
    struct number_list lines;

    struct buffer others;
    struct unpack rest;
    struct prefixed_key other_key;
    struct packed_decision other; /* the next one; its key is empty after the last */

    struct buffer *chunk;
    struct prefixed_key last_key;
};

static void take_other(struct expansion *expansion)
{
    struct unpack *in = &expansion->rest;
    struct packed_decision *other = &expansion->other;

    other->key.size = 0;
    if (!unpack_has_more(in))
        return;
    prefixed_key_unpack(in, &expansion->other_key);
    other->key = prefixed_key_slice(&expansion->other_key);
    other->flags = unpack_number(in);
    other->line = unpack_number(in);
    other->details = unpack_slice(in);
}

/* An empty limit means no limit. */
static void add_others_before(struct expansion *expansion, struct slice limit)
{
    while (expansion->other.key.size &&
           (!limit.size || slice_compare(expansion->other.key, limit) < 0)) {
        add_decision(expansion->chunk, &expansion->last_key, &expansion->other, false);
        take_other(expansion);
    }
}

static int refuse_delta(const struct expansion *expansion)
{
    struct kv_key kv_key;

    kv_key_in(&kv_key, KEYSPACE_KEY_LIST_CHUNK, expansion->list.table, expansion->list.id);
    return kv_damaged(kv_key_slice(&kv_key), "is not what a plan needs");
}

static int add_usual(struct expansion *expansion)
{
    struct key_list_reader *list = &expansion->list;
    struct packed_decision decision = expansion->usual;
    size_t added = 0;

    int err = key_list_reader_seek(list, decision.key);
    if (!err && !slice_equal(prefixed_key_slice(&list->key), decision.key))
        err = refuse_delta(expansion);
    for (size_t run = 0; run < expansion->runs.count && !err; run++) {
        for (uint64_t i = 0; i < expansion->runs.items[run] && !err; i++) {
            err = run || i ? key_list_reader_next(list) : 0;
            if (!err && (list->has_ended || added == expansion->lines.count))
                err = refuse_delta(expansion);
            if (err || run % 2)
                continue;
            decision.key = prefixed_key_slice(&list->key);
            decision.line = zigzag_apply(list->line, expansion->lines.items[added++]);
            add_others_before(expansion, decision.key);
            add_decision(expansion->chunk, &expansion->last_key, &decision, false);
        }
    }
    return err;
}

int plan_delta_expand(struct kv *kv, uint64_t table, struct slice record, bool wants_all,
                      struct buffer *chunk)
{
    struct expansion expansion = {{kv, table}, .chunk = chunk};
    struct unpack in = unpack_of(slice_after(record, 1));

    chunk->size = 0;
    expansion.list.id = unpack_number(&in);
    expansion.usual.flags = unpack_number(&in);
    expansion.usual.details = unpack_slice(&in);
    expansion.usual.key = unpack_slice(&in);

    int err = expansion.usual.key.size > ENCODED_KEY_MAX ? refuse_delta(&expansion)
                                                         : byte_planes_unpack(&in, &expansion.runs);
    if (!err)
        err = byte_planes_unpack(&in, &expansion.lines);
    if (!err)
        err = decompress_zstd(unpack_rest(&in), &expansion.others);
    expansion.rest = unpack_of(buffer_slice(&expansion.others));
    take_other(&expansion);
    if (!err && wants_all && expansion.runs.count)
        err = add_usual(&expansion);
    add_others_before(&expansion, (struct slice){0});
    if (!err && expansion.rest.failed)
        err = refuse_delta(&expansion);

    key_list_reader_release(&expansion.list);
    number_list_release(&expansion.runs);
    number_list_release(&expansion.lines);
    buffer_release(&expansion.others);
    return err ? err : buffer_status(chunk);
}
