#include "maintain/erase/pattern.h"

#include "base/error.h"
#include "base/suggest.h"
#include "base/varint.h"
#include "format/csv/writer.h"
#include "load/clean/retype.h"
#include "value/key.h"

/* A value that does not fit the target's type is compared as text. */
static void pattern_add_value(const struct erasure *erasure, const struct column *column,
                              struct type from, struct slice value, struct buffer *tuple)
{
    char scratch[VALUE_MAX];
    struct slice clean = value = slice_trim(value);

    if (!type_equal(from, column->type)) {
        const struct retype retype =
            retype_of(from, column, version_schema(erasure->target->version));

        if (retype_value(&retype, value, scratch, &clean))
            clean = value;
    }
    pack_slice(tuple, clean);
    for (size_t i = 0; column->collation == COLLATION_UUID && !tuple->failed && i < clean.size; i++)
        tuple->data[tuple->size - 1 - i] = char_lower(tuple->data[tuple->size - 1 - i]);
}

static int refuse_column(const struct column_set *columns, struct slice name)
{
    struct suggestion suggestion = {.word = name};

    for (size_t i = 0; i < columns->count; i++)
        suggestion_consider_name(&suggestion, columns->items[i].name);
    if (!suggestion.best.size)
        return error_set(EINVAL, "the table has no column \"%s\"; see its columns.csv",
                         slice_escape(name).string);
    return error_set(EINVAL, "the table has no column \"%s\" (did you mean \"%s\"?)",
                     slice_escape(name).string, slice_escape(suggestion.best).string);
}

/* A column that was dropped, or never loaded, is still in the files. */
static int find_column(struct erasure *erasure, const struct column **found)
{
    const struct version *version = erasure->target->version;
    const struct slice asked = slice_of(erasure->request->column);
    const char *new_name =
        version->definition ? schema_new_name(version_schema(version), asked) : NULL;
    const size_t index =
        name_index_find(&version->columns->names, new_name ? slice_of(new_name) : asked);

    erasure->field = (struct column){.name = asked};
    *found = index < version->columns->count ? &version->columns->items[index] : &erasure->field;
    if (index < version->columns->count ||
        name_index_find(&version->event_columns->names, asked) != NAME_UNKNOWN)
        return 0;
    return refuse_column(version->columns, asked);
}

/* A value may be typed as the files have it, or as current.csv does. */
static int add_wanted_value(struct erasure *erasure, struct slice value)
{
    struct pattern *pattern = &erasure->patterns[BY_VALUE];
    /* Any other type than the column's own has the value spelled anew, with no option. */
    const struct type readings[] = {
        {TYPE_TEXT}, {pattern->columns[0]->type.kind == TYPE_DOUBLE ? TYPE_DECIMAL : TYPE_DOUBLE}};
    struct buffer tuple = {0};

    int err = slice_trim(value).size ? slice_set_add(&erasure->texts, slice_trim(value))
                                     : error_set(EINVAL, "an empty value cannot be erased");
    for (size_t i = 0; i < COUNT_OF(readings) && !err; i++, tuple.size = 0) {
        pattern_add_value(erasure, pattern->columns[0], readings[i], value, &tuple);
        err = buffer_status(&tuple);
        /* A word that means empty would match every row that has no value. */
        if (!err && tuple.size > 1)
            err = slice_set_add(&pattern->tuples, buffer_slice(&tuple));
    }
    buffer_release(&tuple);
    return err;
}

int patterns_start(struct erasure *erasure)
{
    struct pattern *by_value = &erasure->patterns[BY_VALUE];
    struct pattern *by_key = &erasure->patterns[BY_KEY];
    const struct version *version = erasure->target->version;

    int err = find_column(erasure, &by_value->columns[by_value->count++]);
    for (size_t i = 0; i < erasure->request->value_count && !err; i++)
        err = add_wanted_value(erasure, slice_of(erasure->request->values[i]));
    slice_set_sort(&by_value->tuples);
    slice_set_sort(&erasure->texts);
    for (size_t i = 0; !err && i < version_schema(version)->key.count; i++) {
        const size_t index = name_index_find(&version->columns->names,
                                             slice_of(version_schema(version)->key.items[i]));

        if (index < version->columns->count)
            by_key->columns[by_key->count++] = &version->columns->items[index];
    }
    if (!err && by_key->count != version_schema(version)->key.count)
        by_key->count = 0;
    for (size_t kind = 0; kind < PATTERN_KINDS && !err; kind++)
        for (size_t i = 0; i < erasure->patterns[kind].count; i++)
            erasure->target->names[kind][i] = erasure->patterns[kind].columns[i]->name.data;
    return err;
}

int patterns_add_keys(struct erasure *erasure)
{
    struct pattern *pattern = &erasure->patterns[BY_KEY];
    struct slice_set *keys = &erasure->target->keys;
    struct buffer tuple = {0};
    char scratch[VALUE_MAX];
    int err = 0;

    slice_set_sort(keys);
    for (size_t i = 0; pattern->count && i < keys->count && !err; i++, tuple.size = 0) {
        struct slice key = keys->items[i];

        for (size_t part = 0; part < pattern->count && !err; part++) {
            const struct type type = erasure->target->version->definition->key_types[part];
            const struct slice value = key_take_part(&key, type, scratch);

            pattern_add_value(erasure, pattern->columns[part], type, value, &tuple);
            err = slice_set_add(&erasure->texts, value);
        }
        if (!err)
            err = tuple.failed ? buffer_status(&tuple)
                               : slice_set_add(&pattern->tuples, buffer_slice(&tuple));
    }
    slice_set_sort(&pattern->tuples);
    slice_set_sort(&erasure->texts);
    buffer_release(&tuple);
    return err;
}

bool patterns_reach(const struct erasure *erasure, const struct member *member)
{
    struct matcher matcher = {erasure, member};
    bool reaches = false;

    matcher_use_columns(&matcher, member->version->columns);
    for (size_t kind = 0; kind < PATTERN_KINDS; kind++) {
        size_t found = 0;

        for (size_t i = 0; i < erasure->patterns[kind].count; i++)
            found += matcher.columns[kind][i].index != NAME_UNKNOWN;
        reaches |= found && found == erasure->patterns[kind].count;
    }
    return reaches;
}

/* A column keeps its id through a rename, and one that was dropped has only its name. */
static size_t locate(const struct member *member, const char *name,
                     const struct column_set *columns)
{
    const struct column_set *now = member->version->columns;
    const size_t current = name_index_find(&now->names, slice_of(name));
    const size_t same =
        current < now->count ? column_set_find_id(columns, now->items[current].id) : NAME_UNKNOWN;
    const size_t named = name_index_find(&columns->names, slice_of(name));

    /* A plan that was not applied may have given the id to a column of its own. */
    if (same != NAME_UNKNOWN && columns->items[same].first_batch == now->items[current].first_batch)
        return same;
    return named < columns->count ? named : NAME_UNKNOWN;
}

void matcher_use_columns(struct matcher *matcher, const struct column_set *columns)
{
    for (size_t kind = 0; kind < PATTERN_KINDS; kind++) {
        for (size_t i = 0; i < matcher->erasure->patterns[kind].count; i++) {
            const char *name = matcher->member->names[kind][i];
            struct matched_column *column = &matcher->columns[kind][i];

            *column = (struct matched_column){
                name ? locate(matcher->member, name, columns) : NAME_UNKNOWN, NO_FIELD};
            if (column->index != NAME_UNKNOWN)
                column->type = columns->items[column->index].type;
        }
    }
}

static bool is_wanted(const struct matcher *matcher, enum pattern_kind kind)
{
    return slice_set_has(&matcher->erasure->patterns[kind].tuples, buffer_slice(&matcher->tuple));
}

static bool row_matches(struct matcher *matcher, enum pattern_kind kind, struct slice text)
{
    const struct pattern *pattern = &matcher->erasure->patterns[kind];

    matcher->tuple.size = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        const struct matched_column *column = &matcher->columns[kind][i];

        if (column->index == NAME_UNKNOWN)
            return false;
        matcher->value.size = 0;
        csv_add_unquoted(&matcher->value, csv_field_at(text, column->index));
        pattern_add_value(matcher->erasure, pattern->columns[i], column->type,
                          buffer_slice(&matcher->value), &matcher->tuple);
    }
    return is_wanted(matcher, kind);
}

bool matcher_wants_row(struct matcher *matcher, struct slice text)
{
    return row_matches(matcher, BY_VALUE, text) ||
           (matcher->member != matcher->erasure->target && row_matches(matcher, BY_KEY, text));
}

static size_t find_field(const struct member *member, const struct dialect *header,
                         const char *name)
{
    for (size_t i = 0; i < header->name_count; i++) {
        const char *new_name = schema_new_name(version_schema(member->version), header->names[i]);

        if (name_matches_loosely(new_name ? slice_of(new_name) : header->names[i], slice_of(name)))
            return i;
    }
    return NO_FIELD;
}

void matcher_use_binding(struct matcher *matcher, const struct binding *binding)
{
    matcher_use_columns(matcher, binding->columns);
    for (size_t kind = 0; kind < PATTERN_KINDS; kind++) {
        for (size_t i = 0; i < matcher->erasure->patterns[kind].count; i++) {
            struct matched_column *column = &matcher->columns[kind][i];
            const struct bound_column *bound =
                column->index == NAME_UNKNOWN ? NULL : &binding->bound[column->index];

            if (bound && bound->field != NO_FIELD)
                column->field = bound->field;
            else if (matcher->member->names[kind][i])
                column->field =
                    find_field(matcher->member, binding->header, matcher->member->names[kind][i]);
            /* Until the rows are sorted, that is only the line. */
            if (bound && binding->schema->has_occurrence &&
                column->index == binding->key[binding->schema->key.count - 1])
                *column = (struct matched_column){NAME_UNKNOWN, NO_FIELD};
        }
    }
}

static bool record_matches(struct matcher *matcher, enum pattern_kind kind,
                           const struct cleaner *cleaner, size_t row)
{
    const struct pattern *pattern = &matcher->erasure->patterns[kind];
    const bool has_values = !cleaner->rows[row].is_rejected && !cleaner->rows[row].is_delete &&
                            !cleaner->batch->records[row].fault;

    matcher->tuple.size = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        const struct matched_column *column = &matcher->columns[kind][i];

        if (has_values && column->index != NAME_UNKNOWN)
            pattern_add_value(matcher->erasure, pattern->columns[i], column->type,
                              cleaner->columns[column->index][row], &matcher->tuple);
        else if (column->field != NO_FIELD)
            pattern_add_value(matcher->erasure, pattern->columns[i], (struct type){TYPE_TEXT},
                              record_batch_column(cleaner->batch, column->field)[row],
                              &matcher->tuple);
        else
            return false;
    }
    return is_wanted(matcher, kind);
}

/* In a record that could not be split, a value may be anywhere. */
static bool has_value_anywhere(const struct erasure *erasure, const struct record_batch *batch,
                               size_t row)
{
    const struct slice raw = batch->records[row].raw;
    bool has_value = false;

    for (size_t i = 0; i < erasure->request->value_count; i++) {
        const struct slice value = slice_trim(slice_of(erasure->request->values[i]));

        has_value |=
            value.size >= TELLING_SIZE && memmem(raw.data, raw.size, value.data, value.size);
    }
    return has_value;
}

bool matcher_wants_record(struct matcher *matcher, const struct cleaner *cleaner, size_t row)
{
    const struct record *record = &cleaner->batch->records[row];
    const bool is_known_by_key =
        matcher->member == matcher->erasure->target && cleaner->rows[row].key_size;

    return record_matches(matcher, BY_VALUE, cleaner, row) ||
           (!is_known_by_key && record_matches(matcher, BY_KEY, cleaner, row)) ||
           ((record->fault || record->hides_rows) &&
            has_value_anywhere(matcher->erasure, cleaner->batch, row));
}

int matcher_finish(struct matcher *matcher, int outcome)
{
    const bool has_failed = matcher->tuple.failed || matcher->value.failed;

    buffer_release(&matcher->tuple);
    buffer_release(&matcher->value);
    return has_failed ? error_plain(ENOMEM) : outcome;
}
