#include "load/survey.h"

#include <errno.h>

#include "base/memory.h"

int survey_start(struct survey *survey, const struct binding *binding)
{
    survey->columns = memory_zeroed(binding->layout->count, sizeof *survey->columns);
    if (!survey->columns)
        return ENOMEM;
    for (size_t i = 0; i < binding->layout->count; i++) {
        const struct cell *cell = &binding->cells[i];
        unsigned findings = binding->layout->columns[i].findings;

        if (cell->type.kind == TYPE_TEXT && !(findings & DETECTED_TEXT))
            survey->columns[survey->count++] =
                (struct surveyed){i, cell->is_as_written ? cell->field : NO_FIELD, findings};
    }
    survey->open = survey->count;
    return 0;
}

void survey_release(struct survey *survey)
{
    memory_free(survey->columns);
    *survey = (struct survey){0};
}

static OUT_OF_LINE void note_news(struct survey *survey, struct surveyed *column, struct text value)
{
    column->findings |= detect_value(value);
    if (column->findings & DETECTED_TEXT) {
        struct surveyed closed = *column;

        *column = survey->columns[--survey->open];
        survey->columns[survey->open] = closed;
    }
}

void survey_row(struct survey *survey, const struct text *fields, const struct text *values)
{
    struct surveyed *const first = survey->columns;

    for (struct surveyed *column = first + survey->open; column != first;) {
        column--;

        struct text value =
            column->field == NO_FIELD ? values[column->column] : fields[column->field];
        if (value.size && !detect_is_nothing_new(column->findings, value))
            note_news(survey, column, value);
    }
}

void survey_report(const struct survey *survey, const struct binding *binding)
{
    for (size_t i = 0; i < survey->count; i++)
        binding->layout->columns[survey->columns[i].column].findings |= survey->columns[i].findings;
}
