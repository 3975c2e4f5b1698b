#include "storage/table/plan.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/thresholds.h"
#include "format/csv/writer.h"

enum {
    CHUNK_SIZE = 32 << 10,

    ACTION_MASK = 7,
    CHANGES_ROW = 8,
    LEAVES_ROW = 16,
    HAS_PREVIOUS = 32,
    HAS_SEQUENCE = 64,
    HAS_REASON = 128,
    HAS_DUPLICATES = 256,
    HAS_AFTER = 512,
    HAS_BEFORE = 1024,
    HAS_SPELLING = 2048,
};

#define WORDS(string)                                                                              \
    {                                                                                              \
        (string), sizeof(string) - 1                                                               \
    }

static const struct {
    struct slice name;
    struct slice default_reason;
} actions[] = {
    [ACTION_INSERT] = {WORDS("insert"), WORDS("new row")},
    [ACTION_UPDATE] = {WORDS("update"), WORDS("")},
    [ACTION_UNCHANGED] = {WORDS("unchanged"), WORDS("no compared column differs")},
    [ACTION_DELETE_CANDIDATE] = {WORDS("delete_candidate"), WORDS("the snapshot lacks this key")},
    [ACTION_LATE] = {WORDS("late"), WORDS("")},
};

struct slice action_name(enum load_action action)
{
    return actions[action].name;
}

bool changed_columns_take(struct slice *names, struct slice name)
{
    for (size_t at = 0, end = name.size; end <= names->size; at++, end++) {
        if ((at == 0 || names->data[at - 1] == ';') &&
            (end == names->size || names->data[end] == ';') &&
            slice_equal((struct slice){names->data + at, name.size}, name)) {
            *names = slice_after(*names, min(end + 1, names->size));
            return true;
        }
    }
    return false;
}

void plan_add_header(const struct definition *definition, struct buffer *out)
{
    definition_add_key_names(definition, out);
    buffer_add_string(out, "load_action,changed_columns,source_line,duplicates,reason\n");
}

void decision_add_line(const struct decision *decision, const struct definition *definition,
                       struct buffer *out)
{
    if (decision->action >= ACTION_RESHAPE)
        return;
    definition_add_key(definition, decision->spelling.size ? decision->spelling : decision->key,
                       out);
    buffer_add_slice(out, actions[decision->action].name);
    buffer_add_char(out, ',');
    csv_add_field(out, decision->changed_columns);
    buffer_add_char(out, ',');
    if (decision->line)
        buffer_add_number(out, decision->line);
    buffer_add_char(out, ',');
    buffer_add_number(out, decision->duplicates);
    buffer_add_char(out, ',');
    if (decision->reason.size)
        csv_add_field(out, decision->reason);
    else
        buffer_add_slice(out, actions[decision->action].default_reason);
    buffer_add_char(out, '\n');
}

size_t decision_line_size(const struct decision *decision, const struct definition *definition)
{
    if (decision->action >= ACTION_RESHAPE)
        return 0;

    size_t size = actions[decision->action].name.size + strlen(",,,,\n");
    size += decision->line ? number_digits(decision->line) : 0;
    size += number_digits(decision->duplicates);
    if (decision->reason.size)
        size += csv_field_size(decision->changed_columns) + csv_field_size(decision->reason);
    else
        size += actions[decision->action].default_reason.size;
    return size + definition_key_size(definition, decision->key);
}

static char *pack_row_at(char *at, const struct row *row)
{
    at = pack_number_at(at, row->changed_in);
    at = pack_number_at(at, row->fields);
    return row_is_live(row) ? pack_slice_at(pack_slice_at(at, row->text), row->hidden) : at;
}

static struct row unpack_row(struct unpack *in)
{
    struct row row = {.changed_in = unpack_number(in)};

    row.fields = unpack_number(in);
    if (row_is_live(&row)) {
        row.text = unpack_slice(in);
        row.hidden = unpack_slice(in);
    }
    return row;
}

static char *pack_after_at(char *at, struct slice before, struct row after)
{
    size_t head = slice_shared_size(before, after.text);
    size_t tail = slice_shared_end_size(slice_after(before, head), slice_after(after.text, head));

    after.text = slice_after(after.text, head);
    after.text.size -= tail;
    return pack_row_at(pack_number_at(pack_number_at(at, head), tail), &after);
}

static struct row unpack_after(struct unpack *in, struct slice before, char *room)
{
    uint64_t head = unpack_number(in);
    uint64_t tail = unpack_number(in);
    struct row after = unpack_row(in);

    in->failed |= head > before.size || tail > before.size - head;
    if (in->failed || !room || !before.size || head + tail == 0)
        return after;

    char *end = slice_put(room, (struct slice){before.data, head});
    end = slice_put(end, after.text);
    end = slice_put(end, slice_after(before, before.size - tail));
    after.text = (struct slice){room, (size_t)(end - room)};
    return after;
}

static unsigned flags_of(const struct decision *decision)
{
    bool replaces_row = decision->changes_row || decision->action == ACTION_RESHAPE;
    unsigned flags = decision->action | decision->changes_row * CHANGES_ROW |
                     decision->leaves_row * LEAVES_ROW | decision->has_sequence * HAS_SEQUENCE |
                     decision->has_after * HAS_AFTER;

    if (decision->previous)
        flags |= HAS_PREVIOUS;
    if (decision->duplicates)
        flags |= HAS_DUPLICATES;
    if (decision->reason.size)
        flags |= HAS_REASON;
    if (decision->spelling.size)
        flags |= HAS_SPELLING;
    return replaces_row && decision->before.changed_in ? flags | HAS_BEFORE : flags;
}

/* Encodes the fields after `previous`. Most decisions of a large batch have none of them. */
static NOINLINE void add_details(struct buffer *chunk, const struct decision *decision,
                                 unsigned flags)
{
    char *at = buffer_reserve(chunk, (size_t)15 * PACK_NUMBER_MAX + decision->spelling.size +
                                         decision->changed_columns.size + decision->reason.size +
                                         decision->sequence.size + decision->before.text.size +
                                         decision->before.hidden.size + decision->after.text.size +
                                         decision->after.hidden.size);

    if (!at)
        return;
    if (decision->duplicates)
        at = pack_number_at(at, decision->duplicates);
    if (decision->reason.size)
        at = pack_slice_at(pack_slice_at(at, decision->changed_columns), decision->reason);
    if (decision->has_sequence)
        at = pack_slice_at(at, decision->sequence);
    if (flags & HAS_BEFORE)
        at = pack_row_at(at, &decision->before);
    if (decision->has_after)
        at = pack_after_at(at, decision->before.text, decision->after);
    if (decision->spelling.size)
        at = pack_slice_at(at, decision->spelling);
    chunk->size = (size_t)(at - chunk->data);
}

int plan_writer_add(struct plan_writer *writer, const struct decision *decision)
{
    const struct slice key = decision->key;
    const uint64_t line = decision->line;
    const uint64_t previous = decision->previous;
    const unsigned flags = flags_of(decision);
    struct buffer *chunk = &writer->chunk;
    char *at = buffer_reserve(chunk, (size_t)6 * PACK_NUMBER_MAX + key.size);

    if (!at)
        return error_plain(ENOMEM);
    at = prefixed_key_pack_at(at, &writer->key, key);
    at = pack_number_at(at, flags);
    at = pack_number_at(at, line);
    if (previous)
        at = pack_number_at(at, previous);

    /* Fast path: the only detail of a key's first decision is usually an empty old sequence. */
    unsigned details = flags & (HAS_DUPLICATES | HAS_REASON | HAS_SEQUENCE | HAS_BEFORE |
                                HAS_AFTER | HAS_SPELLING);
    if (details == HAS_SEQUENCE && !decision->sequence.size) {
        at = pack_number_at(at, 0);
        details = 0;
    }
    chunk->size = (size_t)(at - chunk->data);
    if (details) {
        size_t start = chunk->size;

        add_details(chunk, decision, flags);
        writer->text_size +=
            details & (HAS_REASON | HAS_BEFORE | HAS_AFTER) ? chunk->size - start : 0;
    }
    if (chunk->failed)
        return error_plain(ENOMEM);
    return chunk->size < min(CHUNK_SIZE, thresholds.block) ? 0 : plan_writer_flush(writer);
}

int plan_writer_flush(struct plan_writer *writer)
{
    struct kv_key kv_key;

    if (writer->chunk.size == 0)
        return 0;
    bool is_mostly_keys = writer->text_size < writer->chunk.size / 8;
    const enum compress_effort for_rows = writer->is_hasty ? COMPRESS_HASTY : COMPRESS_QUICK;
    int err = compress_zstd(buffer_slice(&writer->chunk),
                            is_mostly_keys ? COMPRESS_NEARBY : for_rows, &writer->frame);
    if (err)
        return err;

    struct slice frame = buffer_slice(&writer->frame);
    kv_key_in(&kv_key, KEYSPACE_PLAN, writer->table, writer->batch);
    kv_key_add_bytes(&kv_key, prefixed_key_slice(&writer->key));
    write_batch_add(writer->write_batch, &kv_key, &frame, 1);
    writer->chunk.size = 0;
    writer->key.size = writer->text_size = 0;
    return buffer_status(writer->write_batch);
}

void plan_writer_release(struct plan_writer *writer)
{
    buffer_release(&writer->chunk);
    buffer_release(&writer->frame);
}

int plan_compact_chunk(struct buffer *write_batch, const struct kv_key *kv_key, struct slice record)
{
    struct buffer chunk = {0};
    struct buffer frame = {0};
    int err = 0;

    if (!plan_delta_open(record, &(uint64_t){0})) {
        err = decompress_zstd(record, &chunk);
        if (!err)
            err = compress_zstd(buffer_slice(&chunk), COMPRESS_THOROUGH, &frame);
        record = buffer_slice(&frame);
    }
    if (!err)
        write_batch_add(write_batch, kv_key, &record, 1);
    buffer_release(&chunk);
    buffer_release(&frame);
    return err ? err : buffer_status(write_batch);
}

void plan_reader_start(struct plan_reader *reader, struct kv *kv, uint64_t table, uint64_t batch)
{
    reader->kv = kv;
    reader->table = table;
    reader->batch = batch;
    reader->last_key.size = 0;
    reader->rest = (struct unpack){0};
}

void plan_reader_release(struct plan_reader *reader)
{
    buffer_release(&reader->chunk);
    buffer_release(&reader->after);
    buffer_release(&reader->last_key);
    reader->rest = (struct unpack){0};
}

size_t plan_reader_footprint(const struct plan_reader *reader)
{
    return reader->chunk.capacity + reader->after.capacity + reader->last_key.capacity;
}

void plan_reader_rewind(struct plan_reader *reader)
{
    reader->rest = unpack_of(buffer_slice(&reader->chunk));
    reader->key.size = 0;
    reader->decision.key = prefixed_key_slice(&reader->key);
}

static int take_chunk(void *context, struct slice last_key, struct slice record)
{
    struct plan_reader *reader = context;
    uint64_t usual = 0;
    const bool is_delta = plan_delta_open(record, &usual);

    reader->is_partial &= is_delta && (usual & ACTION_MASK) == ACTION_UNCHANGED;

    int err = is_delta ? plan_delta_expand(reader->kv, reader->table, record, !reader->is_partial,
                                           &reader->chunk)
                       : decompress_zstd(record, &reader->chunk);
    if (!err && !reader->omits_after && !buffer_reserve(&reader->after, reader->chunk.size))
        err = error_plain(ENOMEM);
    if (err)
        return err;
    buffer_set(&reader->last_key, last_key);
    plan_reader_rewind(reader);
    return reader->last_key.failed ? buffer_status(&reader->last_key) : KV_STOP;
}

/* Loads the first chunk whose last key is at least `key`, or with `is_past` greater than it. */
static int load_chunk(struct plan_reader *reader, struct slice key, bool is_past,
                      bool may_be_partial)
{
    struct kv_key start;
    size_t prefix = kv_key_in(&start, KEYSPACE_PLAN, reader->table, reader->batch)->size;

    kv_key_add_bytes(&start, key);
    if (is_past)
        kv_key_add_bytes(&start, (struct slice){"", 1});
    reader->last_key.size = 0;
    reader->rest = (struct unpack){0};
    reader->is_partial = may_be_partial;
    return kv_scan(reader->kv, &start, prefix, take_chunk, reader);
}

int plan_reader_load_after(struct plan_reader *reader, struct slice key, bool *found)
{
    int err = load_chunk(reader, key, true, reader->wants_changes);

    *found = reader->last_key.size != 0;
    return err;
}

const struct decision *plan_reader_next(struct plan_reader *reader)
{
    struct unpack *in = &reader->rest;
    struct decision *decision = &reader->decision;

    if (!unpack_has_more(in))
        return NULL;
    reader->decision_at = in->at;

    prefixed_key_unpack(in, &reader->key);

    uint64_t flags = unpack_number(in);
    decision->key = prefixed_key_slice(&reader->key);
    decision->action = (enum load_action)(flags & ACTION_MASK);
    decision->changes_row = flags & CHANGES_ROW;
    decision->leaves_row = flags & LEAVES_ROW;
    decision->has_sequence = flags & HAS_SEQUENCE;
    decision->has_after = flags & HAS_AFTER;
    decision->line = unpack_number(in);
    decision->previous = flags & HAS_PREVIOUS ? unpack_number(in) : 0;
    decision->duplicates = flags & HAS_DUPLICATES ? unpack_number(in) : 0;
    decision->changed_columns = flags & HAS_REASON ? unpack_slice(in) : (struct slice){0};
    decision->reason = flags & HAS_REASON ? unpack_slice(in) : (struct slice){0};
    decision->sequence = decision->has_sequence ? unpack_slice(in) : (struct slice){0};
    decision->before = flags & HAS_BEFORE ? unpack_row(in) : (struct row){0};
    decision->after = decision->has_after
                          ? unpack_after(in, decision->before.text, reader->after.data)
                          : (struct row){0};
    decision->spelling = flags & HAS_SPELLING ? unpack_slice(in) : (struct slice){0};
    return in->failed ? NULL : decision;
}

struct packed_decision plan_reader_packed(const struct plan_reader *reader)
{
    struct unpack in = {reader->decision_at, reader->rest.at};
    struct packed_decision packed = {reader->decision.key};

    unpack_number(&in);
    unpack_slice(&in);
    packed.flags = unpack_number(&in);
    packed.line = unpack_number(&in);
    packed.details = unpack_rest(&in);
    return packed;
}

/* Moves on to the first decision whose key is not before `key`. NULL if the chunk has none. */
static const struct decision *skip_to(struct plan_reader *reader, struct slice key)
{
    const struct decision *decision = reader->last_key.size ? &reader->decision : NULL;

    while (decision && slice_compare(decision->key, key) < 0)
        decision = plan_reader_next(reader);
    return decision;
}

static int load_and_skip_to(struct plan_reader *reader, struct slice key, bool may_be_partial,
                            const struct decision **decision)
{
    const int err = load_chunk(reader, key, false, may_be_partial);

    *decision = err ? NULL : skip_to(reader, key);
    return err;
}

static bool is_about(const struct decision *decision, struct slice key)
{
    return decision && slice_equal(decision->key, key);
}

int plan_reader_look_up(struct plan_reader *reader, struct slice key,
                        const struct decision **decision)
{
    const bool is_ahead = slice_compare(key, buffer_slice(&reader->last_key)) <= 0 &&
                          slice_compare(key, reader->decision.key) >= 0;

    /* Most lookups are for a change, which a partial chunk has. */
    *decision = is_ahead ? skip_to(reader, key) : NULL;
    int err = *decision ? 0 : load_and_skip_to(reader, key, true, decision);
    if (!err && reader->is_partial && !is_about(*decision, key))
        err = load_and_skip_to(reader, key, false, decision);
    if (!is_about(*decision, key))
        *decision = NULL;
    return err;
}

int plan_reader_find(struct plan_reader *reader, struct slice key, const struct decision **decision)
{
    struct kv_key kv_key;
    int err = plan_reader_look_up(reader, key, decision);

    if (err || *decision)
        return err;
    return kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_PLAN, reader->table, reader->batch)),
                      "is missing");
}

int plan_reader_shorten(struct plan_reader *reader, size_t size)
{
    const struct unpack *rest = &reader->rest;
    const char *end = rest->at + min(size, (size_t)(rest->end - rest->at));
    struct buffer kept = {0};

    buffer_add(&kept, reader->decision_at, (size_t)(end - reader->decision_at));
    if (kept.failed)
        return buffer_status(&kept);
    buffer_release(&reader->chunk);
    reader->chunk = kept;

    /* Reading the decision again points its texts into the copy. */
    reader->rest = unpack_of(buffer_slice(&kept));
    plan_reader_next(reader);
    return 0;
}
