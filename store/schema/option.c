#include "schema/option.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "format/encoding.h"
#include "value/number.h"

enum {
    /* More than anyone needs, yet low enough not to overflow when converted to a duration. */
    RETAIN_DAYS_MAX = 1000000,
};

#define ROWS_PLACEHOLDER "{rows}"

/* One `name = value`. Quoting the value changes nothing, except that a bare `none` means ''. */
struct setting {
    struct parser *parser;
    struct schema *schema;
    const char *name;
    char *value;
};

static void refuse_value(const struct setting *setting, const char *wanted)
{
    parser_refuse(setting->parser, schema_builder_origin(setting->value),
                  "%s cannot be '%s'; it takes %s", setting->name,
                  name_escape(setting->value).string, wanted);
}

/* `choices` is like "'add', 'ignore' or 'fail'". Returns the index of the one chosen. */
static unsigned choose(const struct setting *setting, const char *choices)
{
    struct slice list = slice_of(choices);

    for (unsigned place = 0; list.size; place++) {
        slice_take_item(&list, '\'');
        if (slice_equal_any_case(slice_take_item(&list, '\''), slice_of(setting->value)))
            return place;
    }
    refuse_value(setting, choices);
    return 0;
}

static char *optional_value(const struct setting *setting)
{
    return slice_trim(slice_of(setting->value)).size ? setting->value : NULL;
}

static bool read_flag(const struct setting *setting)
{
    bool flag = false;

    if (!value_read_flag(slice_of(setting->value), &flag))
        refuse_value(setting, "true or false");
    return flag;
}

static uint64_t read_count(const struct setting *setting)
{
    uint64_t count = 0;

    if (!slice_to_number(slice_of(setting->value), &count) || count > UINT32_MAX)
        refuse_value(setting, "a whole number from 0 to 4294967295");
    return count;
}

static struct guard_limit read_percent(const struct setting *setting)
{
    char scratch[VALUE_MAX];
    struct slice clean = {0};
    struct plain_number number;
    double digits = 0;
    double divisor = 1;

    if (!number_clean_bare(slice_of(setting->value), scratch, &clean) ||
        !number_split_plain(clean, &number) || number.negative || clean.size > NUMBER_SAFE_DIGITS) {
        refuse_value(setting, "a number from 0 to 100");
        return (struct guard_limit){0};
    }
    for (size_t i = 0; i < clean.size; i++) {
        if (clean.data[i] != '.')
            digits = digits * 10 + (clean.data[i] - '0');
    }
    for (size_t i = 0; i < number.fraction.size; i++)
        divisor *= 10;
    if (digits > 100 * divisor)
        refuse_value(setting, "a number from 0 to 100");
    return (struct guard_limit){digits / divisor, true};
}

static void read_list(const struct setting *setting, struct name_list *list)
{
    for (struct slice rest = slice_of(setting->value); rest.size;) {
        struct slice item = slice_trim(slice_take_item(&rest, ','));

        if (list->count == COLUMNS_MAX)
            refuse_value(setting, "a list of at most 4096 items");
        if (item.size)
            parser_add_name(
                setting->parser, list,
                parser_keep(setting->parser, item, schema_builder_origin(setting->value)));
    }
}

/* The character that a spelling such as \t or \x01 stands for; 0 if it is no such spelling. */
static char read_escape(const char *value)
{
    static const char hex[] = "0123456789abcdef";

    if (strcmp(value, "\\t") == 0 || slice_equal_any_case(slice_of(value), slice_of("tab")))
        return '\t';
    if (strcmp(value, "\\\\") == 0)
        return '\\';
    if (strlen(value) != 4 || !slice_starts_with(slice_of(value), "\\x"))
        return 0;

    const char *high = strchr(hex, char_lower(value[2]));
    const char *low = strchr(hex, char_lower(value[3]));

    return (char)(high && low ? (high - hex) * 16 + (low - hex) : 0);
}

static char read_character(const struct setting *setting, bool may_be_none)
{
    char c = (char)(strlen(setting->value) == 1 ? setting->value[0] : read_escape(setting->value));

    if (may_be_none && !*setting->value)
        return 0;
    if (c == 0 || (unsigned char)c >= 0x80 || c == '\n' || c == '\r' || char_is_digit(c) ||
        (char_lower(c) >= 'a' && char_lower(c) <= 'z'))
        refuse_value(setting, "one ASCII character that is no letter, digit or line end; write a "
                              "tab as '\\t' and a control character like '\\x01'");
    return c;
}

static void set_load(const struct setting *setting)
{
    setting->schema->snapshot = choose(setting, "'upsert' or 'snapshot'");
}

static void set_max_delete_percent(const struct setting *setting)
{
    setting->schema->max_delete = read_percent(setting);
}

static void set_max_reject_percent(const struct setting *setting)
{
    setting->schema->max_reject = read_percent(setting);
}

static void set_final_newline(const struct setting *setting)
{
    if (optional_value(setting))
        setting->schema->final_newline = choose(setting, "'required' or 'optional'")
                                             ? FINAL_NEWLINE_OPTIONAL
                                             : FINAL_NEWLINE_REQUIRED;
}

static void set_new_columns(const struct setting *setting)
{
    setting->schema->new_columns = (enum new_columns)choose(setting, "'add', 'ignore' or 'fail'");
}

static void set_ignore_changes(const struct setting *setting)
{
    setting->schema->has_ignore_changes = true;
    read_list(setting, &setting->schema->ignore_changes);
}

static void set_soft_delete(const struct setting *setting)
{
    setting->schema->soft_delete = optional_value(setting);
}

static void set_empty_key_parts(const struct setting *setting)
{
    setting->schema->allow_empty_key_parts = choose(setting, "'reject' or 'allow'");
}

static void set_files(const struct setting *setting)
{
    read_list(setting, &setting->schema->files);
    if (setting->schema->files.count == 0 || strchr(setting->value, '/'))
        refuse_value(setting, "patterns for a file's name with no directory, like '*.csv,*.dat'");
}

static void set_header(const struct setting *setting)
{
    setting->schema->reading.header = read_flag(setting);
}

static void set_delimiter(const struct setting *setting)
{
    setting->schema->reading.delimiter = read_character(setting, false);
}

static void set_quote(const struct setting *setting)
{
    setting->schema->reading.quote = read_character(setting, true);
}

static void set_escape(const struct setting *setting)
{
    setting->schema->reading.escape = read_character(setting, true);
}

static void set_encoding(const struct setting *setting)
{
    size_t size = strlen(setting->value);

    /* After a slash iconv takes instructions to drop or replace what it cannot read. */
    if (size == 0 || size >= ENCODING_NAME_MAX || strchr(setting->value, '/') ||
        !encoding_exists(setting->value))
        refuse_value(setting, "a name that `iconv -l` lists, like 'windows-1252' or 'cp932'");
    else
        memcpy(setting->schema->reading.encoding, setting->value, size + 1);
}

static void set_skip_lines(const struct setting *setting)
{
    setting->schema->reading.skip_lines = read_count(setting);
}

static void set_skip_footer(const struct setting *setting)
{
    setting->schema->reading.skip_footer = read_count(setting);
}

static void set_trailer(const struct setting *setting)
{
    const char *brace = strchr(setting->value, '{');

    if (strpbrk(setting->value, "\r\n") ||
        (brace &&
         (!slice_starts_with(slice_of(brace), ROWS_PLACEHOLDER) || strchr(brace + 1, '{'))))
        refuse_value(setting, "a file's last line, with " ROWS_PLACEHOLDER
                              " at most once for its count of rows, like 'TRL,{rows}'");
    setting->schema->reading.trailer = optional_value(setting);
}

static void set_done_marker(const struct setting *setting)
{
    if (strpbrk(setting->value, "/*"))
        refuse_value(setting, "the ending of a marker's name, like '.done'");
    setting->schema->done_marker = optional_value(setting);
}

static void set_short_rows(const struct setting *setting)
{
    setting->schema->pad_short_rows = choose(setting, "'reject' or 'pad'");
}

static void set_trim(const struct setting *setting)
{
    setting->schema->trim = read_flag(setting);
}

static void set_null(const struct setting *setting)
{
    read_list(setting, &setting->schema->null_words);
}

static void set_date_order(const struct setting *setting)
{
    if (optional_value(setting))
        setting->schema->values.date_order =
            choose(setting, "'dmy' or 'mdy'") ? DATE_ORDER_MDY : DATE_ORDER_DMY;
}

static void set_decimal_mark(const struct setting *setting)
{
    if (optional_value(setting))
        setting->schema->values.decimal_mark = choose(setting, "'.' or ','") ? ',' : '.';
}

static void set_retain_days(const struct setting *setting)
{
    struct schema *schema = setting->schema;

    schema->expires = true;
    if (!slice_to_number(slice_of(setting->value), &schema->retain_days) ||
        schema->retain_days > RETAIN_DAYS_MAX)
        refuse_value(setting, "a whole number of days up to 1000000; leave it out to keep all");
}

static const struct option {
    const char *name;
    void (*set)(const struct setting *setting);
    const char *aliases; /* what other tools call it; only to suggest the right name */
} options[] = {
    {"load", set_load, "mode|snapshot"},
    {"max_delete_percent", set_max_delete_percent, ""},
    {"max_reject_percent", set_max_reject_percent, "max_errors"},
    {"final_newline", set_final_newline, ""},
    {"new_columns", set_new_columns, ""},
    {"ignore_changes", set_ignore_changes, ""},
    {"soft_delete", set_soft_delete, ""},
    {"empty_key_parts", set_empty_key_parts, ""},
    {"files", set_files, "pattern|glob"},
    {"header", set_header, "has_header"},
    {"delimiter", set_delimiter, "sep|separator"},
    {"quote", set_quote, ""},
    {"escape", set_escape, ""},
    {"encoding", set_encoding, "charset"},
    {"skip_lines", set_skip_lines, "skip_rows|skip_header"},
    {"skip_footer", set_skip_footer, ""},
    {"trailer", set_trailer, ""},
    {"done_marker", set_done_marker, ""},
    {"short_rows", set_short_rows, "null_padding"},
    {"trim", set_trim, "strip"},
    {"null", set_null, "na_values"},
    {"date_order", set_date_order, "date_format|dayfirst"},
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
