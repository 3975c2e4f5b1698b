#include "schema/file_options.h"

#include "base/memory.h"
#include "format/trailer.h"
#include "schema/option.h"

#define FORMAT_BIT(format) (1U << (format))

static void check_options_fit_format(struct parser *parser)
{
    enum {
        CSV = FORMAT_BIT(FORMAT_CSV),
        XLSX = FORMAT_BIT(FORMAT_XLSX),
        FIXED = FORMAT_BIT(FORMAT_FIXED),
    };
    static const struct {
        const char *name;
        unsigned formats;
    } options[] = {
        {"delimiter", CSV},     {"quote", CSV},  {"escape", CSV},
        {"fields", CSV | XLSX}, {"sheet", XLSX}, {"record_length", FIXED},
    };
    const struct read_options *reading = &parser->schema->reading;
    const unsigned possible = reading->has_format ? FORMAT_BIT(reading->format) : CSV | XLSX;

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *origin = option_origin(parser, options[i].name);

        if (origin && !(options[i].formats & possible))
            parser_refuse(parser, origin, "%s is for format = '%s'; set that, or remove %s",
                          options[i].name,
                          options[i].formats & CSV    ? "csv"
                          : options[i].formats & XLSX ? "xlsx"
                                                      : "fixed",
                          options[i].name);
    }
    if (reading->insists_on_header && reading->format == FORMAT_FIXED)
        parser_refuse(
            parser, option_origin(parser, "header"),
            "a fixed-width file has no header to read; pass over one with skip_lines = 1");
}

static void check_fields(struct parser *parser)
{
    struct schema *schema = parser->schema;

    if (schema->reading.insists_on_header)
        parser_refuse(
            parser, option_origin(parser, "fields"),
            "fields is for files without a header; remove header = true, and to pass over "
            "a header set skip_lines = 1");
    schema->reading.header = false;
}

static bool is_in_delimiter(const struct read_options *reading, char character)
{
    return character &&
           (reading->delimiter == character || strchr(reading->delimiter_rest, character));
}

static void check_sums(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    struct slice names[TRAILER_SUMS_MAX];

    for (size_t i = trailer_list_sums(schema->reading.trailer, names); i-- > 0;) {
        const size_t place = name_index_find(&parser->columns, names[i]);

        if (place < schema->column_count && !type_is_number(schema->columns[place].type) &&
            schema->columns[place].type.kind != TYPE_TEXT)
            parser_refuse(
                parser, option_origin(parser, "trailer"),
                "the trailer sums %s, which does not hold numbers; name a column that does",
                slice_escape(names[i]).string);
    }
}

void file_options_check(struct parser *parser)
{
    struct schema *schema = parser->schema;
    struct read_options *reading = &schema->reading;
    const char *marker = schema->done_marker;

    check_options_fit_format(parser);
    if (schema->fields.count)
        check_fields(parser);
    if (reading->trailer)
        check_sums(parser);
    if (is_in_delimiter(reading, reading->quote) || is_in_delimiter(reading, reading->escape))
        parser_refuse(parser, option_origin(parser, "delimiter"),
                      "the delimiter is also the %s; give each a character of its own",
                      is_in_delimiter(reading, reading->quote) ? "quote" : "escape");
    /* PostgreSQL and Spark set escape to the quote to mean doubled quotes, which always work. */
    if (reading->escape == reading->quote)
        reading->escape = 0;
    if (marker && schema->files.count == 0 && schema_is_default_name(schema, marker))
        parser_refuse(parser, schema_builder_origin(marker),
                      "a marker that ends in %s would be a data file; use one like '.done'",
                      name_escape(marker).string);
}
