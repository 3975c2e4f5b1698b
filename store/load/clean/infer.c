#include "load/clean/infer.h"

#include <errno.h>

#include "base/memory.h"

int infer_start(struct type_inference *inference, const struct binding *binding)
{
    inference->columns = memory_zeroed(binding->columns->count, sizeof *inference->columns);
    if (!inference->columns)
        return ENOMEM;
    for (size_t i = 0; i < binding->columns->count; i++) {
        const struct bound_column *column = &binding->bound[i];
        unsigned type_mask = binding->columns->items[i].type_mask;

        if (column->type.kind == TYPE_TEXT && !(type_mask & DETECTED_TEXT))
            inference->columns[inference->count++] = (struct inferred_column){
                i, column->is_as_written ? column->field : NO_FIELD, type_mask};
    }
    inference->open = inference->count;
    return 0;
}

void infer_release(struct type_inference *inference)
{
    memory_free(inference->columns);
    *inference = (struct type_inference){0};
}

/* A column found to be text is swapped out of the open ones, so callers iterate backwards. */
static NOINLINE void add_detected(struct type_inference *inference, struct inferred_column *column,
                                  unsigned type_mask)
{
    column->type_mask |= type_mask;
    if (column->type_mask & DETECTED_TEXT) {
        struct inferred_column closed = *column;

        *column = inference->columns[--inference->open];
        inference->columns[inference->open] = closed;
    }
}

void infer_row(struct type_inference *inference, const struct slice *fields,
               const struct slice *values)
{
    struct inferred_column *const first = inference->columns;

    for (struct inferred_column *column = first + inference->open; column != first;) {
        column--;

        struct slice value =
            column->field == NO_FIELD ? values[column->column] : fields[column->field];
        if (value.size && !detect_is_nothing_new(column->type_mask, value))
            add_detected(inference, column, detect_value(value));
    }
}

/* The first row from `row` on that may change the mask. Inlined, to specialise on common masks. */
static ALWAYS_INLINE size_t skip_known_values(unsigned type_mask, struct record_column values,
                                              size_t row, size_t rows)
{
    for (; row < rows; row++) {
        struct slice value = record_column_at(values, row);

        if (value.size && !detect_is_nothing_new(type_mask, value))
            break;
    }
    return row;
}

static unsigned detect_column(unsigned type_mask, struct record_column values, size_t rows,
                              const bool *is_delete)
{
    for (size_t row = 0; row < rows && !(type_mask & DETECTED_TEXT); row++) {
        if (type_mask == DETECTED_BIGINT)
            row = skip_known_values(DETECTED_BIGINT, values, row, rows);
        else if (type_mask & DETECTED_TIMESTAMP)
            row = skip_known_values(DETECTED_TIMESTAMP, values, row, rows);
        else if (type_mask & DETECTED_DECIMAL)
            row = skip_known_values(DETECTED_DECIMAL, values, row, rows);
        if (row < rows && !is_delete[row] && record_column_at(values, row).size)
            type_mask |= detect_value(record_column_at(values, row));
    }
    return type_mask;
}

void infer_record_batch(struct type_inference *inference, const struct binding *binding,
                        const struct record_batch *records, const bool *is_delete)
{
    for (size_t i = inference->open; i--;) {
        struct inferred_column *column = &inference->columns[i];
        const struct bound_column *bound = &binding->bound[column->column];

        if (bound->field != NO_FIELD)
            add_detected(inference, column,
                         detect_column(column->type_mask,
                                       record_batch_column(records, bound->field), records->rows,
                                       is_delete));
        else if (bound->fixed.size && memchr(is_delete, false, records->rows))
            add_detected(inference, column, detect_value(bound->fixed));
    }
}

void infer_report(const struct type_inference *inference, const struct binding *binding)
{
    for (size_t i = 0; i < inference->count; i++)
        binding->columns->items[inference->columns[i].column].type_mask |=
            inference->columns[i].type_mask;
}
