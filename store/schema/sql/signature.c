#include "schema/sql/signature.h"

#include "base/memory.h"
#include "base/suggest.h"

static const struct signature signatures[] = {
    {"lower", OP_LOWER, "t", TYPE_TEXT},
    {"upper", OP_UPPER, "t", TYPE_TEXT},
    {"trim|btrim", OP_TRIM, "tT", TYPE_TEXT},
    {"ltrim", OP_LTRIM, "tT", TYPE_TEXT},
    {"rtrim", OP_RTRIM, "tT", TYPE_TEXT},
    {"length|char_length", OP_LENGTH, "t", TYPE_BIGINT},
    {"substr|substring", OP_SUBSTR, "tnN", TYPE_TEXT},
    {"left", OP_LEFT, "tn", TYPE_TEXT},
    {"right", OP_RIGHT, "tn", TYPE_TEXT},
    {"lpad", OP_LPAD, "tnT", TYPE_TEXT},
    {"rpad", OP_RPAD, "tnT", TYPE_TEXT},
    {"replace", OP_REPLACE, "ttt", TYPE_TEXT},
    {"split_part", OP_SPLIT_PART, "ttn", TYPE_TEXT},
    {"concat", OP_CONCAT_ANY, "a*", TYPE_TEXT},
    {"regexp_replace", OP_REGEXP_REPLACE, "tktK", TYPE_TEXT},
    {"abs", OP_ABS, "n", TYPE_DECIMAL},
    {"round", OP_ROUND, "nN", TYPE_DECIMAL},
    {"date_trunc", OP_DATE_TRUNC, "ks", TYPE_TIMESTAMP},
    {"extract|date_part", OP_EXTRACT, "ks", TYPE_DECIMAL},
    {"bucket", OP_BUCKET, "ka", TYPE_BIGINT},
    {"coalesce", OP_COALESCE},
    {"nullif", OP_CASE},
    {"least", OP_LEAST},
    {"greatest", OP_GREATEST},
    {"", OP_AND, "b*", TYPE_BOOLEAN},
    {"", OP_OR, "b*", TYPE_BOOLEAN},
    {"", OP_NOT, "b", TYPE_BOOLEAN},
    {"", OP_IN_TABLE, "a*", TYPE_BOOLEAN},
    {"", OP_ADD, "nn", TYPE_DECIMAL},
    {"", OP_SUBTRACT, "nn", TYPE_DECIMAL},
    {"", OP_MULTIPLY, "nn", TYPE_DECIMAL},
    {"", OP_DIVIDE, "nn", TYPE_DECIMAL},
    {"", OP_REMAINDER, "nn", TYPE_DECIMAL},
    {"", OP_NEGATE, "n", TYPE_DECIMAL},
    {"", OP_CONCAT, "aa", TYPE_TEXT},
    {"", OP_LIKE, "tt", TYPE_BOOLEAN},
    {"", OP_MATCH, "tk", TYPE_BOOLEAN},
};

const struct signature *signature_of_name(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        for (struct slice names = slice_of(signatures[i].names); names.size;)
            if (slice_equal_any_case(name, slice_take_item(&names, '|')))
                return &signatures[i];
    return NULL;
}

const struct signature *signature_of_op(enum expr_op op)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (signatures[i].op == op)
            return &signatures[i];
    return NULL;
}

struct slice signature_suggest(struct slice name)
{
    struct suggestion near = {.word = name};

    if (slice_equal_any_case(name, slice_of("ifnull")) ||
        slice_equal_any_case(name, slice_of("nvl")))
        return slice_of("coalesce");
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        suggestion_consider(&near, signatures[i].names);
    return near.best;
}
