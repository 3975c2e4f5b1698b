/* Tries the input as a value of every type under every option, and as a stored key. */
#include <assert.h>

#include "base/memory.h"
#include "value/date.h"
#include "value/detect.h"
#include "value/key.h"
#include "value/number.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct type types[] = {
    {.kind = TYPE_BIGINT}, {.kind = TYPE_DECIMAL},
    {TYPE_DECIMAL, 6, 2},  {TYPE_DECIMAL, DECIMAL_PRECISION_MAX, DECIMAL_PRECISION_MAX},
    {.kind = TYPE_DOUBLE}, {.kind = TYPE_BOOLEAN},
    {.kind = TYPE_DATE},   {.kind = TYPE_TIMESTAMP},
};

static const struct value_options options[] = {
    {DATE_ORDER_NONE, 0},
    {DATE_ORDER_DMY, ','},
    {DATE_ORDER_MDY, '.'},
};

static void check_stored(struct type type, struct slice clean)
{
    char scratch[VALUE_MAX];
    char part[VALUE_MAX + KEY_PART_OVERHEAD];
    struct slice again;
    struct slice key = {part, (size_t)(key_write_part(part, type, clean) - part)};

    assert(clean.size && clean.size <= VALUE_MAX && !memchr(clean.data, ',', clean.size));
    assert(!value_clean(type, &options[0], clean, scratch, &again) && slice_equal(again, clean));
    assert(key.size <= clean.size + KEY_PART_OVERHEAD);
    assert(slice_equal(key_take_part(&key, type, scratch), clean) && key.size == 0);
}

/* The quick tests must agree with the general readers. */
static void check_value(struct type type, const struct value_options *given, struct slice raw)
{
    char scratch[VALUE_MAX];
    char other[VALUE_MAX];
    struct slice clean = {0};
    struct slice general = {0};
    const char *cause = value_clean(type, given, raw, scratch, &clean);

    if (type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP)
        assert(cause == date_clean(type.kind, given, raw, other, &general));
    else if (type.kind != TYPE_BOOLEAN)
        assert(cause == number_clean(type, given->decimal_mark, raw, other, &general));
    if (!cause) {
        assert(type.kind == TYPE_BOOLEAN || slice_equal(clean, general));
        check_stored(type, clean);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char scratch[VALUE_MAX];
    struct slice input = {(const char *)data, size};
    struct slice raw = slice_trim(input);
    struct slice clean;
    struct type sequence = {.kind = TYPE_TEXT};

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct slice key = input;

        assert(key_take_part(&key, types[i], scratch).size <= VALUE_MAX);
        assert(size == 0 || key.size < size);
        for (size_t j = 0; raw.size && j < COUNT_OF(options); j++)
            check_value(types[i], &options[j], raw);
    }
    if (raw.size == 0)
        return 0;
    if (!value_clean_sequence(&sequence.kind, raw, scratch, &clean))
        check_stored(sequence, clean);
    assert(!value_clean(detect_type(detect_value(input)), &options[0], raw, scratch, &clean));
    return 0;
}
