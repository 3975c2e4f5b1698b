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
            inference->columns[inference->count++] = (struct inferred_column){i, type_mask};
    }
    return 0;
}

void infer_release(struct type_inference *inference)
{
    memory_free(inference->columns);
    *inference = (struct type_inference){0};
}

/* The first selected row from `at` on that may change the mask. Inlined, to specialise on common
 * masks. */
static ALWAYS_INLINE size_t skip_known_values(unsigned type_mask, const struct slice *values,
                                              const struct selection *selection, size_t at)
{
    for (; at < selection->count; at++) {
        struct slice value = values[selection->rows[at]];

        if (value.size && !detect_is_nothing_new(type_mask, value))
            break;
    }
    return at;
}

static unsigned detect_column(unsigned type_mask, const struct slice *values,
                              const struct selection *selection)
{
    for (size_t at = 0; at < selection->count && !(type_mask & DETECTED_TEXT); at++) {
        if (type_mask == DETECTED_BIGINT)
            at = skip_known_values(DETECTED_BIGINT, values, selection, at);
        else if (type_mask & DETECTED_TIMESTAMP)
            at = skip_known_values(DETECTED_TIMESTAMP, values, selection, at);
        else if (type_mask & DETECTED_DECIMAL)
            at = skip_known_values(DETECTED_DECIMAL, values, selection, at);
        else
            at = skip_known_values(type_mask, values, selection, at);
        if (at < selection->count)
            type_mask |= detect_value(values[selection->rows[at]]);
    }
    return type_mask;
}

void infer_rows(struct type_inference *inference, const struct slice *const *columns,
                const struct selection *selection)
{
    for (size_t i = 0; i < inference->count; i++) {
        struct inferred_column *column = &inference->columns[i];

        column->type_mask = detect_column(column->type_mask, columns[column->column], selection);
    }
}

void infer_report(const struct type_inference *inference, const struct binding *binding)
{
    for (size_t i = 0; i < inference->count; i++)
        binding->columns->items[inference->columns[i].column].type_mask |=
            inference->columns[i].type_mask;
}
