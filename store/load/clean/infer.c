#include "load/clean/infer.h"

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

/* May change the places of this column and those after it. */
static OUT_OF_LINE void note(struct survey *survey, struct surveyed *column, unsigned findings)
{
    column->findings |= findings;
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
            note(survey, column, detect_value(value));
    }
}

/*
 * The first row from `row` on that may tell something new. Inlined for each of the usual findings.
 */
static IN_LINE size_t pass_known(unsigned findings, struct csv_column values, size_t row,
                                 size_t rows)
{
    for (; row < rows; row++) {
        struct text value = csv_column_at(values, row);

        if (value.size && !detect_is_nothing_new(findings, value))
            break;
    }
    return row;
}

static unsigned detect_column(unsigned findings, struct csv_column values, size_t rows,
                              const bool *is_delete)
{
    for (size_t row = 0; row < rows && !(findings & DETECTED_TEXT); row++) {
        if (findings == DETECTED_BIGINT)
            row = pass_known(DETECTED_BIGINT, values, row, rows);
        else if (findings & DETECTED_TIMESTAMP)
            row = pass_known(DETECTED_TIMESTAMP, values, row, rows);
        else if (findings & DETECTED_DECIMAL)
            row = pass_known(DETECTED_DECIMAL, values, row, rows);
        if (row < rows && !is_delete[row] && csv_column_at(values, row).size)
            findings |= detect_value(csv_column_at(values, row));
    }
    return findings;
}

void survey_sheet(struct survey *survey, const struct binding *binding,
                  const struct csv_sheet *sheet, const bool *is_delete)
{
    for (size_t i = survey->open; i--;) {
        struct surveyed *column = &survey->columns[i];
        const struct cell *cell = &binding->cells[column->column];

        if (cell->field != NO_FIELD)
            note(survey, column,
                 detect_column(column->findings, csv_sheet_column(sheet, cell->field), sheet->rows,
                               is_delete));
        else if (cell->fixed.size && memchr(is_delete, false, sheet->rows))
            note(survey, column, detect_value(cell->fixed));
    }
}

void survey_report(const struct survey *survey, const struct binding *binding)
{
    for (size_t i = 0; i < survey->count; i++)
        binding->layout->columns[survey->columns[i].column].findings |= survey->columns[i].findings;
}
