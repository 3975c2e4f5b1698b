/* Writes the definition that `upsertfs suggest` prints. */
#include <inttypes.h>

#include "api/store.h"
#include "schema/parse.h"
#include "suggest/key_search.h"

static bool declares(struct slice spelling, struct slice name)
{
    struct buffer text = {0};
    struct schema *schema = NULL;

    buffer_printf(&text, "CREATE TABLE t (%.*s decimal(9,2)) PRIMARY KEY (%.*s)",
                  (int)spelling.size, spelling.data, (int)spelling.size, spelling.data);

    const bool is_declared =
        schema_parse(&schema, buffer_slice(&text)) == 0 && schema->column_count == 1 &&
        slice_equal(slice_of(schema->columns[0].name), name) && !schema->unenforced;
    schema_destroy(schema);
    buffer_release(&text);
    return is_declared;
}

static bool is_printable(struct slice text)
{
    for (char spelled[8]; text.size;) {
        const bool is_plain = text.data[0] == '\\' || text.data[0] == '"';
        const size_t size = slice_escape_character(text, spelled);

        if (!is_plain && strlen(spelled) != size)
            return false;
        text = slice_after(text, size);
    }
    return true;
}

/* Adds a name as a definition must spell it. Adds nothing, and returns false, if none can. */
static bool add_name(const struct survey *survey, struct slice name, struct buffer *out)
{
    const size_t start = out->size;
    size_t alike = 0;

    if (name.size > NAME_SIZE_MAX || !is_printable(name))
        return false;
    for (size_t i = 0; i < survey->column_count; i++)
        alike += slice_equal_any_case(survey->columns[i].name, name);
    if (alike == 1 && declares(name, name)) {
        buffer_add_slice(out, name);
        return true;
    }
    buffer_add_char(out, '"');
    for (size_t i = 0; i < name.size; i++)
        buffer_add_repeated(out, name.data[i], name.data[i] == '"' ? 2 : 1);
    buffer_add_char(out, '"');
    if (!out->failed && declares(slice_after(buffer_slice(out), start), name))
        return true;
    out->size = start;
    return false;
}

/* The columns that it leaves out can be no part of the key. */
static void add_columns(struct survey *survey, const struct value_options *options,
                        struct buffer *out)
{
    size_t last_comma = 0;

    buffer_add_string(out, "CREATE TABLE t (\n");
    for (size_t i = 0; i < survey->column_count; i++) {
        struct column_survey *column = &survey->columns[i];
        const char *doubt;

        buffer_add_string(out, "    ");
        if (column->is_repeated || !add_name(survey, column->name, out)) {
            buffer_printf(out, "-- \"%s\" %s\n", slice_escape(column->name).string,
                          column->is_repeated ? "is the name of several columns, which are left out"
                                              : "cannot be declared");
            column->is_unfit_for_key = true;
            continue;
        }
        buffer_add_char(out, ' ');
        type_add_name(out, column_survey_type(column, options, &doubt));
        last_comma = out->size;
        buffer_printf(out, ",%s%s\n", doubt ? " -- " : "", doubt ? doubt : "");
    }
    if (last_comma && !out->failed)
        memmove(out->data + last_comma, out->data + last_comma + 1, --out->size - last_comma);
    buffer_add_string(out, ")\n");
}

static void add_key(const struct survey *survey, const struct suggested_key *key,
                    struct buffer *out)
{
    buffer_add_string(
        out, key->count
                 ? "-- It is unique in each file. Check that it identifies a row, and will go on "
                   "doing so.\n"
                 : "-- No key was found that is unique in each file, so the table only appends.\n");
    for (size_t i = 0; i < key->count; i++) {
        buffer_add_string(out, i ? ", " : "PRIMARY KEY (");
        add_name(survey, survey->columns[key->columns[i]].name, out);
    }
    if (key->count)
        buffer_add_string(out, ")\n");
}

/* Adds a pattern for files with the suffix of `name`, unless it is there. */
static void add_pattern(struct buffer *patterns, struct slice name)
{
    struct slice stem = compression_strip_suffix(name);
    char pattern[64] = "*,";

    while (stem.size && (char_is_digit(stem.data[stem.size - 1]) ||
                         (char_lower(stem.data[stem.size - 1]) >= 'a' &&
                          char_lower(stem.data[stem.size - 1]) <= 'z')))
        stem.size--;
    if (slice_ends_with(stem, ".") && name.size - stem.size < sizeof pattern - sizeof "*.,")
        memcpy(slice_put(pattern + 1, slice_after(name, stem.size - 1)), ",", sizeof ",");
    if (!strstr(buffer_string(patterns), pattern))
        buffer_add_string(patterns, pattern);
}

static void add_file_options(const struct survey *survey, struct buffer *options)
{
    const struct schema model = {.reading.format =
                                     survey->has_many_formats ? FORMAT_CSV : survey->format};
    struct buffer patterns = {0};
    bool is_usual = true;

    if (model.reading.format != FORMAT_CSV)
        buffer_printf(options, "format = '%s', ",
                      model.reading.format == FORMAT_XLSX ? "xlsx" : "jsonl");
    for (size_t i = 0; i < survey->path_count; i++) {
        is_usual &= schema_is_default_name(&model, survey->paths[i]);
        add_pattern(&patterns, slice_of(survey->paths[i]));
    }
    for (struct slice rest = buffer_slice(&survey->members); rest.size;)
        add_pattern(&patterns, slice_take_item(&rest, '\0'));
    if ((!is_usual || survey->members.size) && !patterns.failed)
        buffer_printf(options, "files = '%.*s', ", (int)patterns.size - 1, patterns.data);
    options->failed |= patterns.failed;
    buffer_release(&patterns);
}

static void add_reading_options(const struct survey *survey, struct buffer *options)
{
    const struct read_options *reading = &survey->form.options;
    bool has_repeats = false;

    if (survey->format == FORMAT_CSV && !survey->has_many_formats && survey->delimiter &&
        survey->delimiter != ',')
        buffer_printf(options, "delimiter = '%s%s', ",
                      reading->delimiter_rest[0]
                          ? (char[]){survey->delimiter, 0}
                          : slice_escape((struct slice){&survey->delimiter, 1}).string,
                      reading->delimiter_rest);
    if (reading->encoding[0])
        buffer_printf(options, "encoding = '%s', ", reading->encoding);
    if (reading->skip_lines)
        buffer_printf(options, "skip_lines = %" PRIu64 ", ", reading->skip_lines);
    if (reading->skip_footer)
        buffer_printf(options, "skip_footer = %" PRIu64 ", ", reading->skip_footer);
    for (size_t i = 0; i < survey->column_count; i++)
        has_repeats |= survey->columns[i].is_repeated;
    buffer_printf(options, "%s%s%s%s%s", reading->header ? "" : "header = false, ",
                  reading->quote ? "" : "quote = '', ", reading->escape ? "escape = '\\', " : "",
                  reading->pads_short_rows ? "short_rows = 'pad', " : "",
                  has_repeats ? "new_columns = 'ignore', " : "");
}

static void add_options(const struct survey *survey, const struct value_options *values,
                        struct buffer *out)
{
    struct buffer options = {0};

    add_file_options(survey, &options);
    add_reading_options(survey, &options);
    if (values->decimal_mark)
        buffer_printf(&options, "decimal_mark = '%c', ", values->decimal_mark);
    if (values->date_order)
        buffer_printf(&options, "date_order = '%s', ",
                      values->date_order == DATE_ORDER_DMY ? "dmy" : "mdy");
    if (options.size && !options.failed)
        buffer_printf(out, "WITH (%.*s)\n", (int)(options.size - strlen(", ")), options.data);
    out->failed |= options.failed;
    buffer_release(&options);
}

static void add_doubts(const struct survey *survey, const struct value_options *values,
                       struct buffer *out)
{
    const struct read_options *reading = &survey->form.options;
    bool is_all_text = survey->format != FORMAT_JSONL;
    const char *doubt;

    for (size_t i = 0; i < survey->column_count; i++)
        is_all_text &= column_survey_type(&survey->columns[i], values, &doubt).kind == TYPE_TEXT;

    const char *const doubts[] = {
        reading->encoding[0] ? "The files are not in UTF-8. The encoding is a guess, so check "
                               "their accented letters."
                             : NULL,
        reading->skip_lines ? "The lines that skip_lines passes over do not fit the rest. Check "
                              "that they are no rows."
                            : NULL,
        reading->header
            ? NULL
            : "The first line seems to be a row, and not a header. Give the columns their names.",
        reading->header && is_all_text
            ? "Nothing shows that the first line is a header. If it is a row, set header = false."
            : NULL,
        values->decimal_mark
            ? "Only this decimal_mark fits every number. It makes the other mark one of thousands."
            : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(doubts); i++)
        if (doubts[i])
            buffer_printf(out, "-- %s\n", doubts[i]);
    buffer_add_slice(out, buffer_slice(&survey->doubts));
}

int definition_suggest(char *const *paths, size_t count, struct buffer *out)
{
    struct survey survey = {paths, count};
    struct suggested_key key;

    int err = survey_run(&survey);
    const struct value_options values = column_survey_options(survey.columns, survey.column_count);
    if (!err) {
        add_columns(&survey, &values, out);
        err = key_search(&survey, &values, &key);
    }
    if (!err) {
        add_key(&survey, &key, out);
        add_options(&survey, &values, out);
        add_doubts(&survey, &values, out);
        err = buffer_status(out);
    }
    survey_release(&survey);
    return err;
}

const char *definition_text_suffix(struct slice text)
{
    struct schema *schema;
    const enum file_format format =
        schema_parse(&schema, text) ? FORMAT_CSV : schema->reading.format;

    schema_destroy(schema);
    return file_format_suffix(format);
}

bool definition_text_settles(struct slice text)
{
    struct schema *schema;
    const bool settles = !schema_parse(&schema, text) && schema->settle;

    schema_destroy(schema);
    return settles;
}
