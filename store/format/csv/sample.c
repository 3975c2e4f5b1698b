#include "format/csv/sample.h"

#include "base/hash.h"
#include "value/detect.h"

enum {
    FIELDS_COMPARED = 64
};

/* The line above the rows. */
struct model {
    uint64_t hash;
    enum value_shape shapes[FIELDS_COMPARED];
};

static bool describe(const struct csv_record *record, struct model *model)
{
    bool has_date = false;

    model->hash = hash_slice(record->raw, 0);
    for (size_t i = 0; i < min(record->field_count, FIELDS_COMPARED); i++) {
        model->shapes[i] = detect_shape(record->fields[i]);
        has_date |= model->shapes[i] == SHAPE_DATE;
    }
    return has_date;
}

static bool is_alike(const struct csv_record *record, const struct model *model)
{
    bool shares_date = false;

    for (size_t i = 0; i < min(record->field_count, FIELDS_COMPARED); i++) {
        const enum value_shape shape = detect_shape(record->fields[i]);

        if (shape && model->shapes[i] && shape != model->shapes[i] &&
            (model->shapes[i] != SHAPE_NUMBER || shape != SHAPE_TEXT))
            return false;
        shares_date |= shape == SHAPE_DATE && model->shapes[i] == SHAPE_DATE;
    }
    return shares_date;
}

int csv_sample_rows(struct csv_sample *sample, struct csv_splitter *splitter,
                    const struct read_options *options, struct csv_cursor cursor, bool has_line,
                    size_t width)
{
    struct csv_sample counts[CSV_SAMPLE_RECORDS + 1] = {0}; /* after each number of rows */
    const struct csv_record *record = NULL;
    struct model model = {0};
    size_t rows = 0;

    int error = has_line ? csv_splitter_try(splitter, &cursor, RECORD_SIZE_MAX, &record) : 0;
    counts[0].line_has_date = record && describe(record, &model);

    const uint64_t limit = cursor.offset + CSV_SAMPLE_RECORDS * (uint64_t)CSV_TRIAL_OVERRUN;
    while (!error && rows < CSV_SAMPLE_RECORDS && cursor.offset < limit) {
        error = csv_splitter_try(splitter, &cursor, CSV_TRIAL_OVERRUN, &record);
        if (error || !record)
            break;
        if (csv_is_blank(record->raw, &splitter->syntax) ||
            hash_slice(record->raw, 0) == model.hash)
            continue;

        struct csv_sample *next = &counts[++rows];
        *next = counts[rows - 1];
        next->rows++;
        next->exact += record->field_count == width;
        next->with_spare +=
            record->field_count == width + 1 && csv_record_width(record, width) == width;
        next->split += record->field_count > 1;
        next->alike += next->line_has_date && is_alike(record, &model);
    }
    if (rows < CSV_SAMPLE_RECORDS || options->skip_footer < CSV_SAMPLE_RECORDS / 2)
        rows -= min(rows, options->skip_footer + (options->trailer != NULL));
    *sample = counts[rows];
    return error;
}
