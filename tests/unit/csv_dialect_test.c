/* What is kept of a file's start, and the bytes that are written from it. */
#include "base/utf8.h"
#include "csv_expect.h"
#include "format/compression.h"
#include "format/csv/boundary.h"
#include "format/csv/head.h"
#include "format/encoding.h"

static void pack_dialect_of(const struct trial *trial, struct slice file, struct buffer *packed)
{
    struct trial_run run;

    assert_int_equal(trial_start(&run, trial, file), 0);
    serial_pack(packed, SERIAL_POSITIONAL, &dialect_type, csv_reader_dialect(run.reader));
    csv_reader_destroy(run.reader);
}

/* The head made from a file's stored dialect must give that dialect again. */
static void check_head(struct trial trial, const char *text, const char *encoding,
                       enum compression compression)
{
    struct read_options options = trial_options(&trial);
    struct dialect dialect;
    struct buffer encoded = {0};
    struct buffer file = {0};
    struct buffer packed = {0};
    struct buffer again = {0};

    assert_int_equal(encoding_add(encoding, slice_of(text), &encoded), 0);
    assert_int_equal(compress_member(compression, buffer_slice(&encoded), &file), 0);
    pack_dialect_of(&trial, buffer_slice(&file), &packed);
    assert_int_equal(dialect_unpack(&dialect, SERIAL_POSITIONAL, buffer_slice(&packed)), 0);

    file.size = 0;
    assert_int_equal(csv_add_head(&dialect, &options, &file), 0);
    assert_int_equal(dialect_add_line_end(&dialect, &file), 0);
    pack_dialect_of(&trial, buffer_slice(&file), &again);
    assert_int_equal(again.size, packed.size);
    assert_memory_equal(again.data, packed.data, packed.size);

    dialect_release(&dialect);
    buffer_release(&encoded);
    buffer_release(&file);
    buffer_release(&packed);
    buffer_release(&again);
}

static void a_head_gives_the_same_dialect(void **state)
{
    (void)state;
    check_head(keyed, "Sales\nid; \"a;\"\"b\"; ; c,d;\n", "", COMPRESSION_NONE);
    check_head(keyed, "sep=;\nid\n", "", COMPRESSION_ZSTD);
    check_head(keyed, UTF8_BOM "id\té\n", "UTF-16BE", COMPRESSION_GZIP);
    check_head((struct trial){.options = {.encoding = "IBM037", .skip_lines = 2}}, "a\nb\nid|é\n",
               "IBM037", COMPRESSION_NONE);
    check_head((struct trial){.options.encoding = "latin1"}, UTF8_BOM "id,é\n", "",
               COMPRESSION_NONE);
    check_head((struct trial){.quoteless = true, .options.escape = '\\'}, "a\\,\\\\,b\n", "",
               COMPRESSION_NONE);
}

static void a_damaged_dialect_is_refused(void **state)
{
    struct dialect dialect;
    struct buffer packed = {0};

    (void)state;
    pack_dialect_of(&keyed, slice_of("id,v\n"), &packed);
    for (size_t size = 0; size < packed.size; size++)
        assert_int_equal(
            dialect_unpack(&dialect, SERIAL_POSITIONAL, (struct slice){packed.data, size}),
            EUCLEAN);
    buffer_add_char(&packed, 0);
    assert_int_equal(dialect_unpack(&dialect, SERIAL_POSITIONAL, buffer_slice(&packed)), EUCLEAN);
    assert_string_equal(error_message(), "the store is damaged: a record is malformed");
    buffer_release(&packed);
}

static void expect_whole(const struct dialect *dialect, struct trial trial, const char *encoding,
                         const char *whole, const char *rest)
{
    struct read_options options = trial_options(&trial);
    struct buffer raw = {0};

    assert_int_equal(encoding_add(encoding, slice_of(whole), &raw), 0);
    size_t size = raw.size;
    assert_int_equal(encoding_add(encoding, slice_of(rest), &raw), 0);
    assert_int_equal(csv_whole_records(dialect, &options, buffer_slice(&raw)), size);
    buffer_release(&raw);
}

static void finds_the_end_of_the_last_whole_record(void **state)
{
    const struct dialect commas = {.delimiter = ','};
    const struct dialect wide = {.delimiter = ',', .encoding = "UTF-16BE"};

    (void)state;
    expect_whole(&commas, keyed, "", "", "1,a");
    expect_whole(&commas, keyed, "", "1,5\" pipe\n2,\"a\nb\"\r\n", "3,\"c\n");
    expect_whole(&commas, keyed, "", "1,a\r\n", "2,b\r");
    expect_whole(&commas, keyed, "", "1,a\r2,b\r", "");
    expect_whole(&commas, (struct trial){.options.escape = '\\'}, "", "1,a\\\\\n", "2,b\\\n");
    expect_whole(&commas, keyed, "", "1,a\r", "");
    expect_whole(&(struct dialect){.delimiter = ',', .encoding = "CP1258"}, keyed, "CP1258", "a\n",
                 "bc");
    expect_whole(&wide, keyed, "UTF-16BE", "1,\"é\n\"\n", "2,ਊ");
    expect_whole(&(struct dialect){.compression = COMPRESSION_GZIP}, keyed, "", "", "a\n");

    expect_whole(NULL, keyed, "", "Sales, March\nid;v\n1;a,\"b\n", "2;\"c\n");
    expect_whole(NULL, keyed, "", "id, v\n", "1, \"a\n");
    expect_whole(NULL, keyed, "", "", UTF8_BOM "\"a\n");
    expect_whole(NULL, keyed, "UTF-16LE", UTF8_BOM "id,v\r\n", "1,\"\n");
    expect_whole(NULL, (struct trial){.options.skip_lines = 1}, "", "\"Sales\nid\n", "1");
    expect_whole(NULL, (struct trial){.options.encoding = "IBM037"}, "IBM037", "id\xC2\x85", "1");
}

static void written_fields_read_back(void **state)
{
    const char *const values[] = {"a", "", " b ", "c,d", "\"", "e\"\",f", "g\r", "\n", ""};
    struct buffer row = {0};
    struct buffer value = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        size_t before = row.size;

        csv_add_field(&row, slice_of(values[i]));
        assert_int_equal(row.size - before, csv_field_size(slice_of(values[i])));
        buffer_add_char(&row, ',');
    }
    row.size--;
    assert_string_equal(buffer_string(&row),
                        "a,, b ,\"c,d\",\"\"\"\",\"e\"\"\"\",f\",\"g\r\",\"\n\",");

    struct slice rest = buffer_slice(&row);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        value.size = 0;
        csv_add_unquoted(&value, csv_take_field(&rest));
        assert_string_equal(buffer_string(&value), values[i]);
    }
    assert_int_equal(csv_take_field(&rest).size, 0);
    buffer_release(&row);
    buffer_release(&value);
}

static void a_special_byte_needs_quotes_wherever_it_is(void **state)
{
    char bytes[70];

    (void)state;
    for (size_t size = 0; size < sizeof bytes - 1; size++) {
        for (size_t at = 0; at < sizeof bytes; at++) {
            memset(bytes, 'x', sizeof bytes);
            bytes[at] = ",\"\r\n"[(at + size) % 4];
            assert_int_equal(csv_needs_quotes((struct slice){bytes + 1, size}),
                             at >= 1 && at <= size);
        }
    }
}

static void a_field_is_found_by_its_place(void **state)
{
    const struct slice whole = slice_of("a first field of some length,,,b,\"c, and \"\"d\"\"\",one "
                                        "more that is long,e,,,,,,,,,,,,,,,,,,f");

    (void)state;
    for (size_t start = 0; start < 30; start++) {
        const struct slice row = slice_after(whole, start);
        struct slice rest = row;

        for (size_t index = 0; index < 30; index++)
            assert_true(slice_equal(csv_field_at(row, index), csv_take_field(&rest)));
    }
}

static void equal_fields_end_before_any_difference_or_quote(void **state)
{
    const char whole[] = "a,,first field of some length,\xAC\xA2,-,b,\"c, and d\",e,,,,,,,,,,,f";
    const size_t quote = (size_t)(strchr(whole, '"') - whole);
    char changed[sizeof whole];

    (void)state;
    for (size_t at = 0; at < 2 * (sizeof whole - 1); at++) {
        struct slice row = slice_of(whole);
        struct slice other = {memcpy(changed, whole, sizeof whole), row.size};
        struct slice rest = row;
        size_t count = 0;

        changed[at / 2] ^= at % 2 ? 1 : -128;
        while (strchr(rest.data, ',') < whole + min(at / 2, quote)) {
            csv_take_field(&rest);
            count++;
        }
        assert_int_equal(csv_take_equal_fields(&row, &other), count);
        assert_ptr_equal(row.data, rest.data);
        assert_int_equal(other.size, rest.size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_is_found_by_its_place),
        cmocka_unit_test(equal_fields_end_before_any_difference_or_quote),
        cmocka_unit_test(a_special_byte_needs_quotes_wherever_it_is),
        cmocka_unit_test(a_head_gives_the_same_dialect),
        cmocka_unit_test(a_damaged_dialect_is_refused),
        cmocka_unit_test(finds_the_end_of_the_last_whole_record),
        cmocka_unit_test(written_fields_read_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
