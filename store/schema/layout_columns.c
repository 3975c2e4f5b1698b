#include "schema/layout_columns.h"

#include "value/number.h"

static bool is_cobol_number(const struct fixed_field *field)
{
    return field->usage != USAGE_TEXT && field->usage != USAGE_TRIMMED;
}

/* Adds a number as the field gives it. */
static void add_as_decoded(const struct fixed_field *field, struct slice number,
                           struct buffer *words)
{
    const unsigned scale = field->scale > 0 ? (unsigned)field->scale : 0;
    char scratch[VALUE_MAX];
    struct slice clean;

    if (!number.size || number_clean((struct type){TYPE_DECIMAL, DECIMAL_PRECISION_MAX, scale}, '.',
                                     number, scratch, &clean))
        return;

    const size_t sign = clean.data[0] == '-';
    const size_t digits = clean.size - sign - (scale != 0);
    buffer_add(words, clean.data, sign);
    if (field->keeps_zeros && field->digits > digits)
        buffer_add_repeated(words, '0', field->digits - digits);
    buffer_add_slice(words, slice_after(clean, sign));
    buffer_add_char(words, '\n');
}

/* A word may give the value, or all of the picture's digits without their point. */
static void add_spellings(const struct fixed_field *field, struct slice word, struct buffer *words)
{
    char plain[VALUE_MAX];
    char shifted[VALUE_MAX];
    struct slice clean;

    add_as_decoded(field, word, words);
    if (field->scale && word.size == field->digits && digits_count(word) == word.size &&
        !number_clean((struct type){.kind = TYPE_DECIMAL}, '.', word, plain, &clean))
        add_as_decoded(field, number_shift(clean, -(long)field->scale, shifted), words);
}

static void suit_null_words(struct parser *parser, const struct fixed_field *field,
                            struct declared_column *column)
{
    const struct name_list *common = &parser->schema->null_words;
    struct buffer words = {0};

    for (struct slice rest = slice_of(column->null_words ? column->null_words : ""); rest.size;)
        add_spellings(field, slice_take_item(&rest, '\n'), &words);
    for (size_t i = 0; i < common->count && words.size < NAME_SIZE_MAX; i++)
        add_spellings(field, slice_of(common->items[i]), &words);
    if (parser_check(parser, buffer_status(&words)) && words.size)
        column->null_words =
            parser_keep(parser, buffer_slice(&words), schema_builder_origin(column->name));
    buffer_release(&words);
}

static void drop_zeros_of_delete_values(struct parser *parser)
{
    const struct name_list *values = &parser->schema->delete_values;

    for (size_t i = 0; i < values->count; i++) {
        const char *rest = values->items[i];

        while (rest[0] == '0' && char_is_digit(rest[1]))
            rest++;
        values->items[i] =
            parser_keep(parser, slice_of(rest), schema_builder_origin(values->items[i]));
    }
}

static void suit(struct parser *parser, struct fixed_field *field, struct declared_column *column)
{
    const struct schema *schema = parser->schema;
    const bool is_number = type_is_number(column->type) || column->type.kind == TYPE_BOOLEAN;
    const bool is_marker =
        schema->delete_column && schema->delete_test != DELETE_IF_NOT_NULL &&
        name_matches_loosely(slice_of(schema->delete_column), slice_of(column->name));

    if (field->usage == USAGE_TEXT ? column->type.kind != TYPE_TEXT
                                   : field->usage == USAGE_EDITED && !is_number)
        field->usage = USAGE_TRIMMED;

    /* In text, as in CSV, a null word must match as it is written. */
    const bool is_compared =
        !is_cobol_number(field) && !is_marker && (column->null_words || schema->null_words.count);
    field->keeps_zeros = !is_number || is_compared;
    if (is_cobol_number(field))
        suit_null_words(parser, field, column);
    if (is_marker && is_number)
        drop_zeros_of_delete_values(parser);
}

void layout_suit_to_columns(struct parser *parser)
{
    struct schema *schema = parser->schema;

    for (size_t i = 0; i < schema->reading.layout_count; i++) {
        struct fixed_field *field = &schema->reading.layout[i];
        const size_t place = parser->copybook.data
                                 ? i
                                 : name_index_find_exact(&parser->columns, slice_of(field->name));

        suit(parser, field, &schema->columns[place]);
    }
}
