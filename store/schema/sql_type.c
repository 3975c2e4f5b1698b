#include "schema/sql_type.h"

#include "base/memory.h"
#include "base/suggest.h"

enum {
    UNSIGNED_BIGINT_DIGITS = 20,
    ORACLE_NUMBER_DIGITS = 38,
};

#define BIGINT_NAMES "bigint|int8|int64"

/* Types of other databases that are stored as text. They are listed so as not to seem typos. */
#define FOREIGN_NAMES                                                                              \
    "time|timetz|interval|uuid|uniqueidentifier|json|jsonb|xml|xmltype|enum|set|money|bytea|blob|" \
    "tinyblob|mediumblob|longblob|binary|varbinary|bytes|raw|image|varbit|inet|cidr|macaddr|"      \
    "point|line|geometry|geography|tsvector|hstore|array|map|struct|variant|any|rowversion|oid|"   \
    "inet4|inet6|daterange|numrange|int4range|int8range|tsrange|tstzrange"

/* Words that only continue a type's name. */
#define LATER_WORDS                                                                                \
    "VARYING|PRECISION|CHARACTER VARYING|LARGE OBJECT|WITH TIME ZONE|WITHOUT TIME ZONE|"           \
    "WITH LOCAL TIME ZONE|SIGNED|ZEROFILL|YEAR|MONTH|DAY|HOUR|MINUTE|SECOND|TO"

static const char *const names_of_kind[] = {
    [TYPE_TEXT] = "text|string|varchar|char|character|nchar|nvarchar|varchar2|nvarchar2|bpchar|"
                  "tinytext|mediumtext|longtext|ntext|clob|nclob|name|sysname",
    [TYPE_BIGINT] = "integer|int|" BIGINT_NAMES "|smallint|tinyint|mediumint|int2|int4|int16|int32|"
                    "serial|bigserial|smallserial|serial2|serial4|serial8|year|"
                    "long|short|byte|uinteger|usmallint|utinyint",
    [TYPE_DECIMAL] = "decimal|numeric|number|dec|fixed|bignumeric|hugeint|ubigint|smallmoney",
    [TYPE_DOUBLE] = "double|float|real|float4|float8|float32|float64|binary_float|binary_double",
    [TYPE_BOOLEAN] = "boolean|bool|bit",
    [TYPE_DATE] = "date",
    [TYPE_TIMESTAMP] = "timestamp|timestamptz|datetime|datetime2|smalldatetime|datetimeoffset|"
                       "timestamp_ntz|timestamp_ltz|timestamp_tz",
};

/* A type as it is written. */
struct spelling {
    const char *start;
    struct slice name;
    struct parser at_arguments; /* a copy that reads them again, and owns nothing */
    bool has_arguments;
    bool is_qualified;
    bool is_unsigned;
    bool is_collection; /* an array, or a run of bits or bytes */
};

static bool is_among(struct slice name, const char *names)
{
    for (struct slice list = slice_of(names); list.size;) {
        if (slice_equal_any_case(name, slice_take_item(&list, '|')))
            return true;
    }
    return false;
}

static void skip_angle_brackets(struct parser *parser)
{
    const char *start = parser_here(parser);
    size_t depth = 0;

    do {
        if (parser_at_end(parser)) {
            parser_refuse(parser, start, "this < is never closed; add its >");
            return;
        }
        depth += parser_at(parser, "<");
        depth -= parser_at(parser, ">");
        parser_advance(parser);
    } while (depth);
}

static void take_name(struct parser *parser, struct spelling *spelling)
{
    parser_take(parser, "NATIONAL|NATIVE|VARYING");
    if (parser_take(parser, "UNSIGNED BIG INT")) {
        spelling->name = slice_of("bigint");
        spelling->is_unsigned = true;
        return;
    }
    for (;;) {
        if (!parser_at_name(parser))
            parser_expected(parser, "a type");
        spelling->name = parser->token.inner;
        parser_advance(parser);
        if (!parser_take(parser, "."))
            return;
        spelling->is_qualified = true;
    }
}

static struct spelling take_spelling(struct parser *parser)
{
    struct spelling spelling = {.start = parser_here(parser)};

    take_name(parser, &spelling);
    for (;;) {
        if (parser_at(parser, "(")) {
            spelling.at_arguments = *parser;
            spelling.has_arguments = true;
            parser_skip(parser);
        } else if (parser_at(parser, "[|ARRAY")) {
            spelling.is_collection = true;
            parser_skip(parser);
        } else if (parser_at(parser, "<") && is_among(spelling.name, "array|map|struct")) {
            skip_angle_brackets(parser);
        } else if (parser_take(parser, "UNSIGNED")) {
            spelling.is_unsigned = true;
        } else if (is_among(spelling.name, "bit|long") &&
                   parser_take(parser, "VARYING|RAW|VARCHAR|VARBINARY")) {
            spelling.is_collection = true;
        } else if (!parser_take(parser, LATER_WORDS)) {
            return spelling;
        }
    }
}

void sql_type_skip(struct parser *parser)
{
    take_spelling(parser);
}

static bool take_count(struct parser *parser, uint64_t *count)
{
    bool taken = parser->token.kind == TOKEN_NUMBER && slice_to_number(parser->token.source, count);

    if (taken)
        parser_advance(parser);
    return taken;
}

static struct type sized_decimal(struct parser *parser, struct spelling *spelling)
{
    struct parser *arguments = &spelling->at_arguments;
    uint64_t precision = ORACLE_NUMBER_DIGITS;
    uint64_t scale = 0;

    if (parser_at(arguments, "( * )"))
        return (struct type){.kind = TYPE_DECIMAL};
    parser_advance(arguments);
    if (!(parser_take(arguments, "*") || take_count(arguments, &precision)) ||
        (parser_take(arguments, ",") && !take_count(arguments, &scale)) ||
        !parser_at(arguments, ")"))
        parser_refuse(parser, parser_here(arguments),
                      "a decimal takes its digits in all, then those after the point; write it "
                      "like decimal(10,2)");
    else if (precision < 1 || precision > DECIMAL_PRECISION_MAX)
        parser_refuse(
            parser, spelling->start,
            "a decimal's precision must be from 1 to %d; write plain decimal for any size",
            DECIMAL_PRECISION_MAX);
    else if (scale > precision)
        parser_refuse(parser, spelling->start,
                      "a decimal's scale cannot exceed its precision, which counts all of its "
                      "digits; write it like decimal(10,2)");
    return (struct type){TYPE_DECIMAL, (unsigned)precision, (unsigned)scale};
}

/* A column's type cannot change once it holds rows, so a typo must not silently make it text. */
static void refuse_if_misspelled(struct parser *parser, const struct spelling *spelling)
{
    struct suggestion near = {.word = spelling->name};

    if (spelling->is_qualified || is_among(spelling->name, FOREIGN_NAMES "|citext"))
        return;
    for (size_t kind = 0; kind < COUNT_OF(names_of_kind); kind++)
        suggestion_consider(&near, names_of_kind[kind]);
    if (near.best.size && near.distance <= 2)
        parser_refuse(parser, spelling->start,
                      "unknown type \"%s\"; did you mean %s? To keep values as written, use text",
                      slice_escape(near.word).string, slice_escape(near.best).string);
}

static bool find_kind(const struct spelling *spelling, enum type_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(names_of_kind); i++) {
        *kind = (enum type_kind)i;
        if (is_among(spelling->name, names_of_kind[i]))
            return true;
    }
    return false;
}

static enum collation find_collation(struct slice name)
{
    if (is_among(name, "time|timetz"))
        return COLLATION_TIME;
    if (is_among(name, "uuid|uniqueidentifier"))
        return COLLATION_UUID;
    return is_among(name, "pg_lsn") ? COLLATION_LSN : COLLATION_BYTES;
}

struct type sql_type_take(struct parser *parser, const char *column, enum collation *collation)
{
    struct spelling spelling = take_spelling(parser);
    struct type type = {.kind = TYPE_TEXT};
    bool known = find_kind(&spelling, &type.kind);

    if (parser->status)
        return type;
    if (!known)
        refuse_if_misspelled(parser, &spelling);
    if (type.kind == TYPE_BOOLEAN && spelling.has_arguments)
        spelling.is_collection |= !parser_at(&spelling.at_arguments, "( 1 )");
    if (!known || spelling.is_collection) {
        *collation = spelling.is_collection ? COLLATION_BYTES : find_collation(spelling.name);
        parser_note_unenforced(parser, column, spelling.start, " (kept as text)");
        return (struct type){.kind = TYPE_TEXT};
    }

    if (type.kind == TYPE_DECIMAL && spelling.has_arguments)
        type = sized_decimal(parser, &spelling);
    if (spelling.is_unsigned && is_among(spelling.name, BIGINT_NAMES))
        type = (struct type){TYPE_DECIMAL, UNSIGNED_BIGINT_DIGITS, 0};
    /* The number in MySQL's int(11) is a width for display, and limits nothing. */
    if (spelling.is_unsigned ||
        (spelling.has_arguments && (type.kind == TYPE_TEXT || type.kind == TYPE_DOUBLE ||
                                    type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP)))
        parser_note_unenforced(parser, column, spelling.start, "");
    return type;
}
