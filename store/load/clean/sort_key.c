/* The kernels that check each row's key and sequence, and encode them as its sort key. */
#include "load/clean/cleaner.h"
#include "load/clean/sequence.h"
#include "value/key.h"

static ALWAYS_INLINE void add_part(struct buffer *out, struct type type, struct slice clean)
{
    char *at = buffer_reserve(out, clean.size + KEY_PART_OVERHEAD);

    if (at)
        out->size += (size_t)(key_write_part(at, type, clean) - at);
}

static ALWAYS_INLINE bool add_key_part(struct cleaner *cleaner, size_t row,
                                       const struct operand *operand)
{
    struct clean_row *state = &cleaner->rows[row];
    const struct bound_column *column = operand->bound;
    const struct slice value = operand->values[row];

    state->key_text_size += (uint32_t)value.size;
    if (state->key_text_size <= KEY_TEXT_MAX)
        add_part(&state->sort_key, column->type, value);
    state->has_empty_key_part |= !value.size;
    return (state->key_text_size <= KEY_TEXT_MAX && state->sort_key.size <= ENCODED_KEY_MAX) ||
           cleaner_reject(cleaner, row, "too_long", column->name, value,
                          "makes the key longer than 480 bytes");
}

static NOINLINE bool check_empty_parts(struct cleaner *cleaner, size_t row)
{
    const struct binding *binding = cleaner->file.binding;
    const bool has_text = cleaner->rows[row].key_text_size != 0;
    const struct bound_column *empty = NULL;

    for (size_t i = 0; i < binding->schema->key.count; i++) {
        const struct bound_column *column = &binding->bound[binding->key[i]];

        if (!cleaner->columns[binding->key[i]][row].size && (!empty || column->not_null))
            empty = column;
    }
    return !empty || (has_text && !empty->not_null && binding->schema->allow_empty_key_parts) ||
           cleaner_reject(cleaner, row, "null_key", empty->name, (struct slice){0},
                          has_text && !empty->not_null
                              ? "a part of the key is empty; empty_key_parts = 'allow' accepts that"
                              : "the key is empty; every row needs one");
}

/* Runs once, after the last part. */
static ALWAYS_INLINE bool end_key(struct cleaner *cleaner, size_t row,
                                  const struct operand *operand)
{
    const struct binding *binding = cleaner->file.binding;
    struct clean_row *state = &cleaner->rows[row];

    (void)operand;
    if (state->has_empty_key_part && !check_empty_parts(cleaner, row))
        return false;
    if (!state->sort_key.failed)
        state->sort_key.size -= binding->key_suffix_size;
    state->key_size = (uint32_t)state->sort_key.size;
    if (binding->uuids.count && !state->sort_key.failed) {
        buffer_set(&cleaner->extras[row].spelled_key, buffer_slice(&state->sort_key));
        uuid_key_fold(&binding->uuids, state->sort_key.data, state->key_size);
    }
    return true;
}

/* An append-only table's key rises with the line, and is big-endian so that it sorts in order. */
static void add_ordinals(struct cleaner *cleaner, const struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct clean_row *state = &cleaner->rows[selection->rows[i]];
        uint64_t bytes =
            htobe64(cleaner->file.ordinal_base + cleaner_place(cleaner, selection->rows[i]));

        buffer_add(&state->sort_key, &bytes, sizeof bytes);
        state->key_size = (uint32_t)state->sort_key.size;
    }
}

void sort_key_add_key(struct cleaner *cleaner, struct selection *selection)
{
    const struct binding *binding = cleaner->file.binding;

    for (size_t i = 0; i < binding->schema->key.count; i++) {
        values_clean(cleaner, selection, binding->key[i]);
        cleaner_filter(cleaner, selection, add_key_part, cleaner_operand(cleaner, binding->key[i]));
    }
    if (binding->schema->key.count)
        cleaner_filter(cleaner, selection, end_key, (struct operand){0});
    else
        add_ordinals(cleaner, selection);
}

static NOINLINE const char *add_undeclared_part(struct cleaner *cleaner, size_t part,
                                                struct buffer *out, struct slice raw)
{
    enum type_kind kind = sequence_settled_kind(cleaner->tentative_kinds, part);
    char scratch[VALUE_MAX];
    struct slice value;
    const char *cause = value_clean_sequence(&kind, raw, scratch, &value);

    if (!cause) {
        cleaner->tentative_kinds = sequence_settle(cleaner->tentative_kinds, part, kind);
        add_part(out, (struct type){.kind = kind}, value);
    }
    return cause;
}

static NOINLINE const char *add_collated_part(enum collation collation, struct buffer *out,
                                              struct slice raw)
{
    char scratch[VALUE_MAX];
    struct slice value;
    const char *cause = collation_clean(collation, raw, scratch, &value);

    if (!cause)
        add_part(out, collation_type(collation), value);
    return cause;
}

static bool add_sequence_part(struct cleaner *cleaner, size_t row, const struct operand *operand)
{
    const struct bound_column *column = operand->bound;
    struct clean_row *state = &cleaner->rows[row];
    const struct slice value =
        bound_column_is_given(column) ? slice_trim(operand->values[row]) : (struct slice){0};
    const char *cause = NULL;

    if (!value.size && operand->part == 0)
        cause = "the sequence is empty; every row needs one";
    else if (value.size && !sequence_has_own_order(column))
        cause = add_undeclared_part(cleaner, operand->part, &state->sort_key, value);
    else if (value.size && collation_has_order(column->collation))
        cause = add_collated_part(column->collation, &state->sort_key, value);
    else
        add_part(&state->sort_key, column->type, value);
    if (cause)
        return cleaner_reject(cleaner, row, "bad_sequence", column->name, value, cause);
    return state->sort_key.size - state->key_size <= SORT_ROW_SEQUENCE_MAX ||
           cleaner_reject(cleaner, row, "too_long", column->name, value,
                          "is too long for a sequence");
}

/* For a first part with no declared type that has turned out to hold timestamps, as most do. */
static ALWAYS_INLINE bool add_timestamp_part(struct cleaner *cleaner, size_t row,
                                             const struct operand *operand)
{
    static const struct type timestamp = {.kind = TYPE_TIMESTAMP};

    if (!datetime_is_usual(operand->values[row]))
        return add_sequence_part(cleaner, row, operand);
    add_part(&cleaner->rows[row].sort_key, timestamp, operand->values[row]);
    return true;
}

/* For a first part of a declared type other than text, whose values are clean and never long. */
static ALWAYS_INLINE bool add_typed_part(struct cleaner *cleaner, size_t row,
                                         const struct operand *operand)
{
    if (!operand->values[row].size)
        return add_sequence_part(cleaner, row, operand);
    add_part(&cleaner->rows[row].sort_key, operand->bound->type, operand->values[row]);
    return true;
}

/* A version's key is a mark, the row's key and its sequence. */
static bool check_version_key(struct cleaner *cleaner, size_t row, const struct operand *operand)
{
    return 1 + cleaner->rows[row].sort_key.size + cleaner->file.binding->key_suffix_size <=
               ENCODED_KEY_MAX ||
           cleaner_reject(cleaner, row, "too_long", operand->bound->name, (struct slice){0},
                          "with versions, the key and the sequence together can have 480 bytes");
}

void sort_key_add_sequence(struct cleaner *cleaner, struct selection *selection)
{
    const struct binding *binding = cleaner->file.binding;

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        struct operand operand = cleaner_operand(cleaner, binding->sequence[i]);
        const bool is_given = bound_column_is_given(operand.bound);

        operand.part = i;
        if (is_given)
            values_clean(cleaner, selection, binding->sequence[i]);
        if (is_given && i == 0 && !sequence_has_own_order(operand.bound) &&
            sequence_settled_kind(cleaner->sequence_kinds, i) == TYPE_TIMESTAMP)
            cleaner_filter(cleaner, selection, add_timestamp_part, operand);
        else if (is_given && i == 0 && operand.bound->type.kind != TYPE_TEXT)
            cleaner_filter(cleaner, selection, add_typed_part, operand);
        else
            cleaner_filter(cleaner, selection, add_sequence_part, operand);
    }
    if (binding->schema->versions)
        cleaner_filter(cleaner, selection, check_version_key,
                       cleaner_operand(cleaner, binding->sequence[0]));
}
