#include "schema/sql/signature.h"

#include "base/memory.h"
#include "base/suggest.h"

static const struct signature signatures[] = {
    {"lower", OP_LOWER, TYPE_TEXT, "t"},
    {"upper", OP_UPPER, TYPE_TEXT, "t"},
    {"trim|btrim", OP_TRIM, TYPE_TEXT, "tT"},
    {"ltrim", OP_LTRIM, TYPE_TEXT, "tT"},
    {"rtrim", OP_RTRIM, TYPE_TEXT, "tT"},
    {"length|char_length", OP_LENGTH, TYPE_BIGINT, "t"},
    {"substr|substring", OP_SUBSTR, TYPE_TEXT, "tnN"},
    {"left", OP_LEFT, TYPE_TEXT, "tn"},
    {"right", OP_RIGHT, TYPE_TEXT, "tn"},
    {"lpad", OP_LPAD, TYPE_TEXT, "tnT"},
    {"rpad", OP_RPAD, TYPE_TEXT, "tnT"},
    {"replace", OP_REPLACE, TYPE_TEXT, "ttt"},
    {"split_part", OP_SPLIT_PART, TYPE_TEXT, "ttn"},
    {"concat", OP_CONCAT_ANY, TYPE_TEXT, "a*"},
    {"regexp_replace", OP_REGEXP_REPLACE, TYPE_TEXT, "tktK"},
    {"abs", OP_ABS, TYPE_DECIMAL, "n"},
    {"round", OP_ROUND, TYPE_DECIMAL, "nN"},
    {"date_trunc", OP_DATE_TRUNC, TYPE_TIMESTAMP, "ks"},
    {"extract|date_part", OP_EXTRACT, TYPE_DECIMAL, "ks"},
    {"bucket", OP_BUCKET, TYPE_BIGINT, "ka"},
    {"coalesce", OP_COALESCE},
    {"nullif", OP_CASE},
    {"least", OP_LEAST},
    {"greatest", OP_GREATEST},
    {"", OP_AND, TYPE_BOOLEAN, "b*"},
    {"", OP_OR, TYPE_BOOLEAN, "b*"},
    {"", OP_NOT, TYPE_BOOLEAN, "b"},
    {"", OP_IN_TABLE, TYPE_BOOLEAN, "a*"},
    {"", OP_ADD, TYPE_DECIMAL, "nn"},
    {"", OP_SUBTRACT, TYPE_DECIMAL, "nn"},
    {"", OP_MULTIPLY, TYPE_DECIMAL, "nn"},
    {"", OP_DIVIDE, TYPE_DECIMAL, "nn"},
    {"", OP_REMAINDER, TYPE_DECIMAL, "nn"},
    {"", OP_NEGATE, TYPE_DECIMAL, "n"},
    {"", OP_CONCAT, TYPE_TEXT, "aa"},
    {"", OP_LIKE, TYPE_BOOLEAN, "tt"},
    {"", OP_MATCH, TYPE_BOOLEAN, "tk"},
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
