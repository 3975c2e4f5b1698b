#include "schema/option.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "format/encoding.h"
#include "format/trailer.h"
#include "schema/setting.h"
#include <limits.h>

enum {
    /* More than anyone needs, yet low enough not to overflow when converted to a duration. */
    RETAIN_DAYS_MAX = 1000000,
};

static void set_constraints(const struct setting *setting)
{
    setting->parser->wants_constraints = setting_choose(setting, "'ignore' or 'enforce'");
}

static void set_load(const struct setting *setting)
{
    const unsigned choice = setting_choose(setting, "'upsert', 'snapshot' or 'partial'");

    setting->schema->snapshot = choice == 1;
    setting->schema->partial = choice == 2;
}

static void set_snapshot_by(const struct setting *setting)
{
    setting_list(setting, &setting->schema->snapshot_by);
}

static void set_keep(const struct setting *setting)
{
    setting->schema->keep = setting_optional(setting);
    if (setting->schema->keep &&
        slice_trim(slice_of(setting->value)).size != strlen(setting->value))
        setting_refuse(setting, "a word with no spaces around it, like '__unavailable'");
}

static void set_versions(const struct setting *setting)
{
    setting->schema->versions = setting_flag(setting);
}

static void set_directory_marker(const struct setting *setting)
{
    if (strpbrk(setting->value, "/*"))
        setting_refuse(setting, "a file's whole name, like '_SUCCESS'");
    setting->schema->directory_marker = setting_optional(setting);
}

static void set_max_delete_percent(const struct setting *setting)
{
    setting->schema->max_delete = setting_percent(setting);
}

static void set_max_reject_percent(const struct setting *setting)
{
    setting->schema->max_reject = setting_percent(setting);
}

static void set_final_newline(const struct setting *setting)
{
    if (setting_optional(setting))
        setting->schema->final_newline = setting_choose(setting, "'required' or 'optional'")
                                             ? FINAL_NEWLINE_OPTIONAL
                                             : FINAL_NEWLINE_REQUIRED;
}

static void set_new_columns(const struct setting *setting)
{
    setting->schema->new_columns =
        (enum new_columns)setting_choose(setting, "'add', 'ignore' or 'fail'");
}

static void set_ignore_changes(const struct setting *setting)
{
    setting->schema->has_ignore_changes = true;
    setting_list(setting, &setting->schema->ignore_changes);
}

static void set_soft_delete(const struct setting *setting)
{
    setting->schema->soft_delete = setting_optional(setting);
}

static void set_empty_key_parts(const struct setting *setting)
{
    setting->schema->allow_empty_key_parts = setting_choose(setting, "'reject' or 'allow'");
}

static void set_files(const struct setting *setting)
{
    setting_list(setting, &setting->schema->files);
    if (setting->schema->files.count == 0 || strchr(setting->value, '/'))
        setting_refuse(setting, "patterns for a file's name with no directory, like '*.csv,*.dat'");
}

static void set_header(const struct setting *setting)
{
    struct read_options *reading = &setting->schema->reading;

    reading->header = reading->insists_on_header = setting_flag(setting);
}

static void set_fields(const struct setting *setting)
{
    struct name_list *fields = &setting->schema->fields;
    size_t commas = 0;

    setting_list(setting, fields);
    for (const char *at = setting->value; *at; at++)
        commas += *at == ',';
    if (fields->count != commas + 1)
        setting_refuse(setting, "a name for every field, with commas between, like 'op,id,name'");
}

static void set_format(const struct setting *setting)
{
    setting->schema->reading.has_format = true;
    setting->schema->reading.format =
        (enum file_format)setting_choose(setting, "'csv', 'jsonl', 'xlsx' or 'fixed'");
}

static void set_sheet(const struct setting *setting)
{
    setting->schema->reading.sheet = setting_optional(setting);
}

static void set_record_length(const struct setting *setting)
{
    struct read_options *reading = &setting->schema->reading;

    reading->has_descriptor_words = slice_equal_any_case(slice_of(setting->value), slice_of("rdw"));
    if (!reading->has_descriptor_words &&
        (!slice_to_number(slice_of(setting->value), &reading->record_length) ||
         reading->record_length == 0 || reading->record_length > FIXED_SIZE_MAX))
        setting_refuse(setting, "a number of bytes from 1 to 1048576, or 'rdw'");
}

static void set_convert(const struct setting *setting)
{
    if (strchr(setting->value, '/') || setting->value[0] == '.' ||
        strlen(setting->value) > NAME_MAX)
        setting_refuse(setting, "the name of a program in the folder that the mount option "
                                "converters gives, with no path, like 'parquet'");
    setting->schema->converter = setting_optional(setting);
}

static void set_century_from(const struct setting *setting)
{
    uint64_t year = 0;

    if (!slice_to_number(slice_of(setting->value), &year) || year < 1000 || year > 9900)
        setting_refuse(setting, "the first year that two digits can mean, like 1950");
    setting->schema->values.century_from = (unsigned)year;
}

static void set_delimiter(const struct setting *setting)
{
    struct read_options *reading = &setting->schema->reading;
    char delimiter[1 + sizeof reading->delimiter_rest] = "";

    setting_separator(setting, delimiter, sizeof delimiter);
    reading->delimiter = delimiter[0];
    memcpy(reading->delimiter_rest, delimiter + 1, sizeof reading->delimiter_rest);
}

static void set_quote(const struct setting *setting)
{
    setting->schema->reading.quote = setting_character(setting, true);
}

static void set_escape(const struct setting *setting)
{
    setting->schema->reading.escape = setting_character(setting, true);
}

static void set_encoding(const struct setting *setting)
{
    size_t size = strlen(setting->value);

    /* After a slash iconv takes instructions to drop or replace what it cannot read. */
    if (size == 0 || size >= ENCODING_NAME_MAX || strchr(setting->value, '/') ||
        !encoding_exists(setting->value))
        setting_refuse(setting, "a name that `iconv -l` lists, like 'windows-1252' or 'cp932'");
    else
        memcpy(setting->schema->reading.encoding, setting->value, size + 1);
}

static void set_skip_lines(const struct setting *setting)
{
    setting->schema->reading.skip_lines = setting_count(setting);
}

static void set_skip_footer(const struct setting *setting)
{
    setting->schema->reading.skip_footer = setting_count(setting);
}

static void set_trailer(const struct setting *setting)
{
    if (!trailer_is_valid(setting->value))
        setting_refuse(
            setting,
            "a file's last line, like 'TRL,{rows}', with {rows} at most once for "
            "its count of rows, {sum:c} for the total of column c, and {any} for any text");
    setting->schema->reading.trailer = setting_optional(setting);
}

static void set_done_marker(const struct setting *setting)
{
    if (strpbrk(setting->value, "/*"))
        setting_refuse(setting, "the ending of a marker's name, like '.done'");
    setting->schema->done_marker = setting_optional(setting);
}

static void set_short_rows(const struct setting *setting)
{
    setting->schema->reading.pads_short_rows = setting_choose(setting, "'reject' or 'pad'");
}

static void set_trim(const struct setting *setting)
{
    setting->schema->trim = setting_flag(setting);
}

static void set_null(const struct setting *setting)
{
    setting_list(setting, &setting->schema->null_words);
}

static void set_date_order(const struct setting *setting)
{
    if (setting_optional(setting))
        setting->schema->values.date_order =
            setting_choose(setting, "'dmy' or 'mdy'") ? DATE_ORDER_MDY : DATE_ORDER_DMY;
}

static void set_decimal_mark(const struct setting *setting)
{
    if (setting_optional(setting))
        setting->schema->values.decimal_mark = setting_choose(setting, "'.' or ','") ? ',' : '.';
}

static void set_retain_days(const struct setting *setting)
{
    struct schema *schema = setting->schema;

    schema->expires = true;
    if (!slice_to_number(slice_of(setting->value), &schema->retain_days) ||
        schema->retain_days > RETAIN_DAYS_MAX)
        setting_refuse(setting, "a whole number of days up to 1000000; leave it out to keep all");
}

static void set_settle(const struct setting *setting)
{
    setting->schema->settle = setting_duration(setting);
}

static void set_expect_every(const struct setting *setting)
{
    setting->schema->expect_every = setting_duration(setting);
}

static const struct option {
    const char *name;
    void (*set)(const struct setting *setting);
    const char *aliases; /* what other tools call it; only to suggest the right name */
} options[] = {
    {"load", set_load, "mode|snapshot"},
    {"snapshot_by", set_snapshot_by, "replace_where|scope"},
    {"keep", set_keep, "placeholder"},
    {"versions", set_versions, "scd_type"},
    {"max_delete_percent", set_max_delete_percent, ""},
    {"max_reject_percent", set_max_reject_percent, "max_errors"},
    {"final_newline", set_final_newline, ""},
    {"new_columns", set_new_columns, ""},
    {"constraints", set_constraints, ""},
    {"ignore_changes", set_ignore_changes, ""},
    {"soft_delete", set_soft_delete, ""},
    {"empty_key_parts", set_empty_key_parts, ""},
    {"files", set_files, "pattern|glob"},
    {"format", set_format, "file_format|file_type"},
    {"convert", set_convert, "converter"},
    {"sheet", set_sheet, "sheet_name|worksheet"},
    {"record_length", set_record_length, "lrecl"},
    {"header", set_header, "has_header"},
    {"fields", set_fields, "names|column_names"},
    {"delimiter", set_delimiter, "sep|separator"},
    {"quote", set_quote, ""},
    {"escape", set_escape, ""},
    {"encoding", set_encoding, "charset"},
    {"skip_lines", set_skip_lines, "skip_rows|skip_header"},
    {"skip_footer", set_skip_footer, ""},
    {"trailer", set_trailer, ""},
    {"done_marker", set_done_marker, ""},
    {"directory_marker", set_directory_marker, ""},
    {"settle", set_settle, "debounce|quiet_period"},
    {"expect_every", set_expect_every, "freshness|max_age"},
    {"short_rows", set_short_rows, "null_padding"},
    {"trim", set_trim, "strip"},
    {"null", set_null, "na_values"},
    {"date_order", set_date_order, "date_format|dayfirst"},
    {"century_from", set_century_from, "two_digit_century_start|pivot_year"},
    {"decimal_mark", set_decimal_mark, "decimal_separator"},
    {"retain_days", set_retain_days, "retention"},
};

/* The option whose name, or alias, is nearest; NULL if none is near. */
static const struct option *find_nearest(struct slice name)
{
    struct suggestion near = {.word = name};
    const struct option *nearest = NULL;

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *before = near.best.data;

        suggestion_consider(&near, options[i].name);
        suggestion_consider(&near, options[i].aliases);
        if (near.best.data != before)
            nearest = &options[i];
    }
    return nearest;
}

static const struct option *find_exact(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (slice_equal_any_case(name, slice_of(options[i].name)))
            return &options[i];
    }
    return NULL;
}

bool option_exists(struct slice name)
{
    return find_exact(name) != NULL;
}

bool option_is_meant(struct slice name)
{
    return find_nearest(name) != NULL;
}

const char *option_origin(const struct parser *parser, const char *name)
{
    size_t offset = name_index_find_exact(&parser->options, slice_of(name));

    return offset == NAME_UNKNOWN ? NULL : parser->text.data + offset;
}

static void refuse_unknown(struct parser *parser)
{
    const struct option *nearest = find_nearest(parser->token.inner);
    struct buffer names = {0};

    for (size_t i = 0; !nearest && i < COUNT_OF(options); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "the options are ", options[i].name);
    if (nearest)
        buffer_printf(&names, "did you mean %s?", nearest->name);

    const char *remedy = buffer_string(&names);

    parser_check(parser, buffer_status(&names));
    parser_refuse(parser, parser_here(parser), "unknown option \"%s\"; %s",
                  slice_escape(parser->token.inner).string, remedy);
    buffer_release(&names);
}

/* pg_dump and SQL Server put settings for their own storage in a WITH after the column list. */
static bool at_storage_parameter(const struct parser *parser)
{
    return slice_starts_with(parser->token.source, "autovacuum_") ||
           parser_at(parser, "fillfactor|oids|toast|toast_tuple_target|parallel_workers|"
                             "vacuum_truncate|vacuum_index_cleanup|user_catalog_table|"
                             "log_autovacuum_min_duration|data_compression");
}

static char *take_value(struct parser *parser, const char *name)
{
    enum token_kind kind = parser->token.kind;
    const char *origin = parser_here(parser);

    if (kind == TOKEN_SIGN || kind == TOKEN_END)
        parser_refuse(parser, parser_here(parser),
                      "%s needs a value: a number from 0 up, a word, or text in single quotes",
                      name);
    if (parser_take(parser, "NONE"))
        return parser_keep(parser, slice_of(""), origin);
    return parser_take_value(parser);
}

static void take_option(struct parser *parser)
{
    const char *origin = parser_here(parser);
    const struct option *option = find_exact(parser->token.inner);

    if (at_storage_parameter(parser)) {
        parser_skip_until(parser, ",|)");
    } else if (!parser_at_name(parser)) {
        parser_expected(parser, "an option like load = 'snapshot'");
    } else if (!option) {
        refuse_unknown(parser);
    } else if (option_origin(parser, option->name)) {
        parser_refuse(parser, origin, "%s is given twice; keep one", option->name);
    } else {
        parser_advance(parser);
        parser_expect(parser, "=");

        struct setting setting = {parser, parser->schema, option->name,
                                  take_value(parser, option->name)};

        if (parser_check(parser, name_index_add(&parser->options, slice_of(option->name),
                                                (size_t)(origin - parser->text.data))))
            option->set(&setting);
    }
}

void option_take_list(struct parser *parser)
{
    if (!parser_take(parser, "("))
        parser_expected(parser, "options in brackets, like WITH (load = 'snapshot')");
    while (!parser_take(parser, ")") && !parser->status) {
        take_option(parser);
        if (!parser_take(parser, ",") && !parser_at(parser, ")"))
            parser_expected(parser, "a comma, or ) after the options");
    }
}
