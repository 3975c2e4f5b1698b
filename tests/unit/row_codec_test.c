/* Packed rows unpack to the same bytes, and damaged ones stay within their buffers. */
#include <errno.h>

#include "base/cpu.h"
#include "storage/block/row_codec.h"
#include "storage_support.h"

enum {
    ROWS_MAX = 700
};

static void add_value(struct buffer *out, size_t kind)
{
    static const char *const words[] = {"", "a", "aa", "\"a,\nb\"", "a word of over sixteen bytes"};

    if (kind == 0)
        buffer_add_string(out, words[roll(COUNT_OF(words))]);
    else if (kind == 1)
        buffer_printf(out, "id-%zu@example.com", roll(100000));
    else if (kind == 2)
        buffer_printf(out, "%zx", roll(300));
    else if (kind == 3)
        buffer_add_string(out, "the same");
    for (size_t size = kind == 4 ? roll(60) : 0; size; size--)
        buffer_add_char(out, (char)('0' + roll(200)));
}

/* Some rows have more fields than `columns`. Gives their text, each with a line end. */
static void pack_random_rows(size_t count, size_t columns, struct buffer *text,
                             struct buffer *packed)
{
    const size_t first_kind = roll(6);
    struct slice rows[ROWS_MAX];

    text->size = packed->size = 0;
    assert_non_null(buffer_reserve(text, (size_t)ROWS_MAX * 1000));
    for (size_t row = 0; row < count; row++) {
        const size_t start = text->size;

        for (size_t column = 0; column < columns + (roll(50) == 0); column++) {
            buffer_add_repeated(text, ',', column != 0);
            add_value(text, (first_kind + column) % 6);
        }
        rows[row] = slice_after(buffer_slice(text), start);
        buffer_add_char(text, '\n');
    }
    assert_ok(row_codec_pack(rows, count, columns, packed));
}

static void rows_come_back_as_they_were(void **state)
{
    struct buffer text = {0};
    struct buffer packed = {0};

    (void)state;
    for (size_t round = 0; round < 600; round++) {
        struct buffer unpacked = {0};

        cpu_limit_level(round % 2 ? CPU_AVX2 : CPU_PORTABLE);
        pack_random_rows(1 + roll(roll(2) ? 5 : ROWS_MAX), 1 + roll(8), &text, &packed);
        assert_ok(row_codec_unpack(buffer_slice(&packed), &unpacked));
        assert_slice(buffer_slice(&unpacked), buffer_slice(&text));
        buffer_release(&unpacked);
    }
    buffer_release(&text);
    buffer_release(&packed);
}

static void a_long_value_is_left_to_another_codec(void **state)
{
    struct buffer value = {0};
    struct buffer packed = {0};

    (void)state;
    buffer_add_repeated(&value, 'x', 256);

    const struct slice rows[] = {slice_of("1"), buffer_slice(&value)};
    assert_int_equal(row_codec_pack(rows, 2, 1, &packed), ERANGE);
    assert_int_equal(packed.size, 0);
    buffer_release(&value);
    buffer_release(&packed);
}

static void damage_is_refused_or_harmless(void **state)
{
    struct buffer text = {0};
    struct buffer packed = {0};

    (void)state;
    pack_random_rows(40, 6, &text, &packed);
    for (size_t at = 0; at < packed.size; at++) {
        const char old = packed.data[at];
        struct buffer unpacked = {0};

        assert_int_equal(row_codec_unpack((struct slice){packed.data, at}, &unpacked), EUCLEAN);
        packed.data[at] = (char)roll(256);

        const int err = row_codec_unpack(buffer_slice(&packed), &unpacked);
        assert_true(err == 0 || err == EUCLEAN);
        packed.data[at] = old;
        buffer_release(&unpacked);
    }
    buffer_release(&text);
    buffer_release(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back_as_they_were),
        cmocka_unit_test(a_long_value_is_left_to_another_codec),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
