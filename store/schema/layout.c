#include "schema/layout.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/code_page.h"
#include "schema/copybook/fields.h"
#include "schema/layout_columns.h"
#include "schema/option.h"
#include <errno.h>

enum {
    BIGINT_DIGITS = 18 /* any number of so many digits fits */
};

static uint32_t take_byte_number(struct parser *parser)
{
    uint64_t number = 0;

    if (parser->token.kind != TOKEN_NUMBER || !slice_to_number(parser->token.source, &number) ||
        number == 0 || number > FIXED_SIZE_MAX)
        parser_expected(parser, "a byte's place from 1 to 1048576, as in POSITION(7:26)");
    parser_advance(parser);
    return (uint32_t)number;
}

void layout_take_position(struct parser *parser, const struct declared_column *column)
{
    struct read_options *reading = &parser->schema->reading;
    const char *origin = parser_here(parser);

    parser_expect(parser, "(");
    const uint32_t first = take_byte_number(parser);
    const uint32_t last = parser_take(parser, ":|-") ? take_byte_number(parser) : first;
    if (!parser_take(parser, ")"))
        parser_expected(parser,
                        "the first and last byte with a colon between, as in POSITION(7:26)");
    if (last < first)
        parser_refuse(parser, origin,
                      "this field ends before it starts; give its first and last byte, "
                      "and not its length");
    if (reading->layout_count && reading->layout[reading->layout_count - 1].name == column->name)
        parser_refuse(parser, origin, "POSITION is given twice; keep one");
    if (parser_make_room(parser, &reading->layout, reading->layout_count, sizeof *reading->layout))
        reading->layout[reading->layout_count++] =
            (struct fixed_field){column->name, first - 1, last - first + 1};
}

static struct type type_of(const struct fixed_field *field)
{
    const unsigned scale = field->scale > 0 ? (unsigned)field->scale : 0;
    const unsigned precision = max(field->digits + (unsigned)((int)scale - field->scale), scale);

    if (field->usage == USAGE_TEXT)
        return (struct type){.kind = TYPE_TEXT};
    return scale || precision > BIGINT_DIGITS ? (struct type){TYPE_DECIMAL, precision, scale}
                                              : (struct type){.kind = TYPE_BIGINT};
}

static char *mapped_name(const struct schema *schema, char *name)
{
    for (size_t i = 0; i < schema->mapping_count; i++)
        if (name_matches_loosely(slice_of(schema->mappings[i].source), slice_of(name)))
            return schema->mappings[i].target;
    return name;
}

static void declare(struct parser *parser, struct declared_column column)
{
    struct schema *schema = parser->schema;

    if (name_index_find_exact(&parser->columns, slice_of(column.name)) != NAME_UNKNOWN)
        parser_refuse(parser, schema_builder_origin(column.name),
                      "two items would be the column %s; rename one",
                      name_escape(column.name).string);
    if (schema->column_count == COLUMNS_MAX)
        parser_refuse(parser, schema_builder_origin(column.name),
                      "a table can have at most %d columns; split it into several tables",
                      COLUMNS_MAX);
    if (parser_make_room(parser, &schema->columns, schema->column_count, sizeof column) &&
        parser_check(parser,
                     name_index_add(&parser->columns, slice_of(column.name), schema->column_count)))
        schema->columns[schema->column_count++] = column;
}

/* The items come first, in their order, and then any other columns of the list. */
static void declare_items(struct parser *parser)
{
    struct schema *schema = parser->schema;
    struct declared_column *listed = schema->columns;
    const size_t listed_count = schema->column_count;
    struct name_index places = parser->columns;

    schema->columns = NULL;
    schema->column_count = 0;
    parser->columns = (struct name_index){0};
    for (size_t i = 0; i < schema->reading.layout_count && !parser->status; i++) {
        struct fixed_field *field = &schema->reading.layout[i];
        struct declared_column column = {mapped_name(schema, field->name), type_of(field)};
        const size_t place = name_index_find(&places, slice_of(column.name));

        if (place < listed_count) {
            column = listed[place];
            if (name_index_find_exact(&parser->untyped, slice_of(column.name)) != NAME_UNKNOWN)
                column.type = type_of(field);
        }
        declare(parser, column);
    }
    for (size_t i = 0; i < listed_count; i++)
        if (name_index_find_exact(&parser->columns, slice_of(listed[i].name)) == NAME_UNKNOWN)
            declare(parser, listed[i]);
    name_index_release(&parser->untyped);
    name_index_release(&places);
    memory_free(listed);
}

/* Adds the name of every column that gets its values from somewhere. */
static void index_supplied(struct parser *parser, struct name_index *supplied)
{
    const struct schema *schema = parser->schema;

    for (size_t i = 0; i < schema->reading.layout_count; i++)
        parser_check(parser, name_index_add(supplied, slice_of(schema->reading.layout[i].name), 0));
    for (size_t i = 0; i < schema->mapping_count; i++)
        parser_check(parser, name_index_add(supplied, slice_of(schema->mappings[i].target), 0));
    for (size_t i = 0; i < schema->query.item_count; i++)
        parser_check(parser, name_index_add(supplied, slice_of(schema->query.items[i].name), 0));
    if (schema->soft_delete)
        parser_check(parser, name_index_add(supplied, slice_of(schema->soft_delete), 0));
}

static void require_field(struct parser *parser, const struct name_index *supplied,
                          const char *name)
{
    if (name && !system_column_of(name) &&
        name_index_find(supplied, slice_of(name)) == NAME_UNKNOWN)
        parser_refuse(
            parser, schema_builder_origin(name),
            parser->copybook.data
                ? "the copybook has no item %s; write an item's name in lower case, with _ for -"
                : "%s has no place in the record; declare it with one, like POSITION(1:6)",
            name_escape(name).string);
}

/* No file could ever bring such a column, so its name must be a mistake. */
static void check_all_supplied(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    struct name_index supplied = {0};

    index_supplied(parser, &supplied);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!schema->columns[i].default_value)
            require_field(parser, &supplied, schema->columns[i].name);
    for (size_t i = 0; i < schema->key.count; i++)
        require_field(parser, &supplied, schema->key.items[i]);
    for (size_t i = 0; i < schema->sequence.count; i++)
        require_field(parser, &supplied, schema->sequence.items[i]);
    require_field(parser, &supplied, schema->delete_column);
    name_index_release(&supplied);
}

static void check_sizes(struct parser *parser)
{
    const struct read_options *reading = &parser->schema->reading;
    uint64_t extent = reading->copybook_size;
    uint64_t total = 0;

    for (size_t i = 0; i < reading->layout_count; i++) {
        extent = max(extent, reading->layout[i].offset + reading->layout[i].size);
        total += reading->layout[i].size;
    }
    if (total > FIXED_SIZE_MAX)
        parser_refuse(parser, option_origin(parser, "format"),
                      "the fields have over 1 MiB together; make them overlap less");
    if (reading->record_length && reading->record_length < extent)
        parser_refuse(parser, option_origin(parser, "record_length"),
                      "the fields take %" PRIu64 " bytes, and record_length is %" PRIu64
                      "; correct one of them",
                      extent, reading->record_length);
}

static bool is_ebcdic(struct parser *parser)
{
    struct code_page page;

    const int error = code_page_init(&page, parser->schema->reading.encoding);
    if (error == EBADMSG)
        parser_refuse(parser, option_origin(parser, "encoding"),
                      "positions count bytes, so fixed width cannot be in %s; convert the files to "
                      "an encoding like 'windows-1252'",
                      parser->schema->reading.encoding);
    const bool is_ebcdic = parser_check(parser, error) && page.is_ebcdic;
    code_page_release(&page);
    return is_ebcdic;
}

void layout_resolve(struct parser *parser)
{
    const struct read_options *reading = &parser->schema->reading;
    const char *position =
        reading->layout_count ? schema_builder_origin(reading->layout[0].name) : NULL;
    const char *copybook = parser->copybook.data;

    if (position && copybook)
        parser_refuse(parser, position,
                      "the COPYBOOK gives the positions; remove POSITION, or the COPYBOOK");
    if (reading->format != FORMAT_FIXED) {
        if (position || copybook)
            parser_refuse(parser, position ? position : copybook,
                          "%s describes a fixed-width record; add WITH (format = 'fixed')",
                          position ? "POSITION" : "a COPYBOOK");
        return;
    }
    if (!position && !copybook)
        parser_refuse(parser, option_origin(parser, "format"),
                      "format = 'fixed' needs a layout; give each column its bytes, like id int "
                      "POSITION(1:6), or add COPYBOOK $$ ... $$");

    const bool is_mainframe = is_ebcdic(parser);
    if (copybook && !parser->status)
        copybook_add_fields(parser, is_mainframe);
    if (copybook && !parser->status)
        declare_items(parser);
    if (parser->status)
        return;
    layout_suit_to_columns(parser);
    check_all_supplied(parser);
    check_sizes(parser);
}
