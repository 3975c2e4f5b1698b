#include "format/xlsx/sheet.h"

#include "base/memory.h"
#include "format/compression.h"
#include "format/options.h"
#include "format/xlsx/strings.h"
#include "format/xlsx/styles.h"
#include "format/xlsx/workbook.h"

enum {
    ROW_MAX = 1 << 24,                        /* sixteen times Excel's */
    ROW_SIZE_MAX = RECORD_SIZE_MAX + ROW_MAX, /* with the empty lines before it */
    PAUSE_SIZE = 256 << 10, /* shared strings can make far more text than there is XML */
};

struct cell {
    size_t column;
    char type[16]; /* as its attribute `t` has it */
    enum cell_style style;
    bool has_formula;
    bool has_result;
    struct rich_text value;
};

struct sheet {
    struct package package;
    struct workbook workbook;
    struct buffer styles;
    struct shared_strings strings;
    struct part part;

    bool in_data;
    uint64_t lines;     /* that have been written */
    uint64_t row;       /* the number of the row in hand */
    size_t next_column; /* of that row */
    size_t separators;  /* that it has so far */
    bool row_has_value;
    struct cell cell;

    struct buffer text;
    size_t row_start; /* the text before this is whole rows */
    size_t taken;
    uint64_t bytes_out;
};

static int start_row(struct sheet *sheet, const char **attributes)
{
    const struct slice given = slice_of(part_attribute(attributes, "r"));
    uint64_t row = sheet->row + 1;

    if ((given.size && !slice_to_number(given, &row)) || row <= sheet->row || row > ROW_MAX)
        return part_refuse("its rows are out of order, or too many");
    sheet->row = row;
    sheet->next_column = sheet->separators = 0;
    sheet->row_has_value = false;
    return 0;
}

/* A row of nothing but spaces becomes an empty line, as one with no cells does. */
static int end_row(struct sheet *sheet)
{
    if (sheet->row_has_value) {
        buffer_add_char(&sheet->text, '\n');
        sheet->lines = sheet->row;
        sheet->row_start = sheet->text.size;
    }
    sheet->text.size = sheet->row_start;
    sheet->row_has_value = false;
    if (sheet->text.size > PAUSE_SIZE)
        part_pause(&sheet->part);
    return buffer_status(&sheet->text);
}

static int start_cell(struct sheet *sheet, const char **attributes)
{
    struct cell *cell = &sheet->cell;
    size_t column = 0; /* from 1 */
    uint64_t style = 0;

    *cell = (struct cell){.value.text = cell->value.text};
    cell->value.text.size = 0;
    for (; *attributes; attributes += 2) {
        const char *value = attributes[1];
        const char name = (char)(attributes[0][1] ? '\0' : attributes[0][0]);

        for (; name == 'r' && *value >= 'A' && *value <= 'Z' && column < ROW_MAX; value++)
            column = 26 * column + (size_t)(*value - 'A' + 1);
        if (name == 's' && !slice_to_number(slice_of(value), &style))
            style = 0;
        if (name == 't')
            slice_put(cell->type, slice_clip(slice_of(value), sizeof cell->type - 1));
    }
    cell->column = column ? column - 1 : sheet->next_column;
    cell->style =
        style < sheet->styles.size ? (enum cell_style)sheet->styles.data[style] : STYLE_NUMBER;
    if (cell->column < sheet->next_column || sheet->row <= sheet->lines)
        return part_refuse("its cells are out of order");
    sheet->next_column = cell->column + 1;
    return 0;
}

static void add_quoted(struct buffer *out, struct slice text)
{
    char *at = buffer_reserve(out, 2 * text.size + 2);

    if (!at)
        return;
    *at++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i];
        const bool is_line_end = byte == '\n' || byte == '\r';

        if (is_line_end || byte == '\\' || byte == '"')
            *at++ = byte == '"' ? '"' : '\\';
        *at++ = (char)(!is_line_end ? byte : byte == '\n' ? 'n' : 'r');
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

static bool has_type(const struct cell *cell, const char *type)
{
    return strcmp(cell->type, type) == 0;
}

static int add_value(struct sheet *sheet)
{
    const struct cell *cell = &sheet->cell;
    const struct slice value = buffer_slice(&cell->value.text);
    struct buffer *out = &sheet->text;
    const size_t start = out->size;

    if (!value.size) {
        buffer_add_string(out, SHEET_NO_RESULT);
    } else if (has_type(cell, "b")) {
        buffer_add_string(out, value.data[0] == '0' || char_lower(value.data[0]) == 'f' ? "false"
                                                                                        : "true");
    } else if (has_type(cell, "d") &&
               strspn(buffer_string(&sheet->cell.value.text), "0123456789-:.TZ+") == value.size) {
        buffer_add_slice(out, buffer_slice(&cell->value.text));
        if (value.size > 10 && !out->failed && out->data[start + 10] == 'T')
            out->data[start + 10] = ' ';
    } else if (cell->type[0] && !has_type(cell, "n")) {
        add_quoted(out, buffer_slice(&cell->value.text));
    } else if (!styles_add_cell(out, slice_trim(value), cell->style,
                                sheet->workbook.counts_from_1904)) {
        return error_at_line(sheet->row,
                             "the workbook is damaged (a number cell holds \"%s\"); save "
                             "and deliver it again",
                             slice_escape(value).string);
    }
    return buffer_status(out);
}

static int end_cell(struct sheet *sheet)
{
    struct cell *cell = &sheet->cell;
    struct buffer *value = &cell->value.text;
    uint64_t index;

    if (has_type(cell, "s") && value->size) {
        int error = slice_to_number(slice_trim(buffer_slice(value)), &index)
                        ? shared_strings_get(&sheet->strings, index, value)
                        : part_refuse("a cell refers to a string that it lacks");
        if (error)
            return error;
    } else {
        rich_text_unescape(value);
    }
    /* Only a formula that gives text can have an empty result. */
    if (!value->size && (!cell->has_formula || (has_type(cell, "str") && cell->has_result)))
        return 0;
    if (cell->column >= COLUMNS_MAX)
        return error_at_line(sheet->row,
                             "a cell with a value is past the limit of 4,096 columns; clear it");

    if (sheet->text.size == sheet->row_start)
        buffer_add_repeated(&sheet->text, '\n', sheet->row - 1 - sheet->lines);
    buffer_add_repeated(&sheet->text, ',', cell->column - sheet->separators);
    sheet->separators = cell->column;
    sheet->row_has_value |= !value->size || slice_trim(buffer_slice(value)).size;
    if (sheet->text.size - sheet->row_start > ROW_SIZE_MAX)
        return error_at_line(sheet->row, "the row is over the limit of 16 MiB; shorten it");
    return add_value(sheet);
}

static int on_start(void *context, const char *name, const char **attributes)
{
    struct sheet *sheet = context;

    if (!sheet->in_data)
        sheet->in_data = strcmp(name, "sheetData") == 0;
    else if (strcmp(name, "c") == 0)
        return start_cell(sheet, attributes);
    else if (strcmp(name, "v") == 0)
        sheet->cell.value.in_text = sheet->cell.has_result = true;
    else if (strcmp(name, "row") == 0)
        return start_row(sheet, attributes);
    else if (strcmp(name, "f") == 0)
        sheet->cell.has_formula = true;
    else
        rich_text_note_element(&sheet->cell.value, name, true);
    return 0;
}

static int on_end(void *context, const char *name)
{
    struct sheet *sheet = context;

    if (!sheet->in_data)
        return 0;
    if (strcmp(name, "v") == 0)
        sheet->cell.value.in_text = false;
    else if (strcmp(name, "c") == 0)
        return end_cell(sheet);
    else if (strcmp(name, "row") == 0)
        return end_row(sheet);
    else if (strcmp(name, "sheetData") == 0)
        sheet->in_data = false;
    else
        rich_text_note_element(&sheet->cell.value, name, false);
    return 0;
}

static int on_text(void *context, struct slice text)
{
    return rich_text_add(&((struct sheet *)context)->cell.value, text);
}

static int read_text(void *context, void *into, size_t room, size_t *got)
{
    struct sheet *sheet = context;

    if (sheet->taken == sheet->row_start) {
        buffer_drop(&sheet->text, sheet->taken);
        sheet->taken = sheet->row_start = 0;
    }
    while (!sheet->row_start && !sheet->part.is_done) {
        int error = part_advance(&sheet->part);

        if (error)
            return error;
    }
    *got = min(room, sheet->row_start - sheet->taken);
    if (*got)
        memcpy(into, sheet->text.data + sheet->taken, *got);
    sheet->taken += *got;
    sheet->bytes_out += *got;
    return growth_check(sheet->package.delivered_size, sheet->bytes_out);
}

struct byte_input sheet_text(struct sheet *sheet)
{
    return (struct byte_input){read_text, sheet};
}

int sheet_open(struct sheet **made, const struct package *package, const char *name,
               int scratch_directory)
{
    static const struct part_handlers handlers = {on_start, on_end, on_text};
    struct sheet *sheet = *made = memory_zeroed(1, sizeof *sheet);

    if (!sheet)
        return ENOMEM;
    sheet->package = *package;
    shared_strings_init(&sheet->strings, scratch_directory);

    const struct workbook *workbook = &sheet->workbook;
    int error = workbook_read(&sheet->workbook, package, name);
    if (!error && workbook->styles[0])
        error = styles_read(&sheet->styles, package, workbook->styles);
    if (!error && workbook->strings[0])
        error = shared_strings_read(&sheet->strings, package, workbook->strings);
    if (!error)
        error = part_open(&sheet->part, package, workbook->sheet, &handlers, sheet);
    return error == ENOENT ? part_refuse("it lacks one of its parts") : error;
}

void sheet_destroy(struct sheet *sheet)
{
    if (!sheet)
        return;
    part_close(&sheet->part);
    shared_strings_release(&sheet->strings);
    buffer_release(&sheet->styles);
    buffer_release(&sheet->cell.value.text);
    buffer_release(&sheet->text);
    memory_free(sheet);
}
