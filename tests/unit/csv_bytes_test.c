/* Encodings, compression, limits and failed allocations. */
#include <endian.h>
#include <stdio.h>

#include "base/utf8.h"
#include "csv_expect.h"
#include "format/compression.h"
#include "format/encoding.h"

static int decompress_input(struct byte_input input, int (*take)(void *context, struct slice bytes),
                            void *context)
{
    struct decompressor decompressor;
    int error = decompressor_init(&decompressor, input, COMPRESSIONS_ALL);

    if (!error)
        error = byte_input_drain(decompressor_output(&decompressor), take, context);
    decompressor_release(&decompressor);
    return error;
}

static const char cafe[] = "id,v\n1,café\n";
static const char cafe_read[] = "<id><v> 2:<1><café>";

static struct trial encoded_in(const char *encoding)
{
    struct trial trial = keyed;

    snprintf(trial.options.encoding, sizeof trial.options.encoding, "%s", encoding);
    return trial;
}

static void expect_encoded(const char *option, const char *encoding, const char *text,
                           const char *transcript)
{
    struct buffer file = {0};

    assert_int_equal(encoding_add(encoding, slice_of(text), &file), 0);
    expect_bytes(encoded_in(option), buffer_slice(&file), transcript);
    buffer_release(&file);
}

static void a_bom_settles_the_encoding(void **state)
{
    const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        expect_encoded("", encodings[i], UTF8_BOM "id\tv\r\n1\t😀\r\n", "<id><v> 2:<1><😀>");
        expect_encoded("windows-1252", encodings[i], UTF8_BOM "id,v\n1,café\n", cafe_read);
    }
}

static void reads_the_encoding_that_the_option_names(void **state)
{
    (void)state;
    expect(encoded_in("windows-1252"), "id,v\r1,\x80\x85\r\x1A", "<id><v> 2:<1><€…>");
    expect(encoded_in("latin1"), "id,v\n1,a\x85z\n", "<id><v> 2:<1><a\xC2\x85z>");
    expect(encoded_in("CP932"), "id|v\n1|\x83\x7C\x95\x5C\n", "<id><v> 2:<1><ポ表>");
    expect(encoded_in("IBM037"), "\x89\x84\x6B\xA5\x15\xF1\x6B\x81\x25\xF2\x6B\x82\x0D\x15",
           "<id><v> 2:<1><a> 3:<2><b>");
    expect(encoded_in("CP1258"), "id,v\n1,a", "<id><v> 2:<1><a>");
    expect_encoded("utf16", "UTF-16BE", cafe, cafe_read);
    expect_encoded("UTF-16", "UTF-16LE", cafe, cafe_read);
    expect_encoded("UTF-32", "UTF-32BE", cafe, cafe_read);
    expect_encoded("ISO-2022-JP", "ISO-2022-JP", "id,v\n1,表\n", "<id><v> 2:<1><表>");

    assert_true(encoding_exists("ibm1047"));
    assert_false(encoding_exists("klingon"));
    assert_false(encoding_exists("latin1//IGNORE"));
    assert_false(encoding_exists(""));
}

static void bytes_outside_the_encoding_fail_the_file(void **state)
{
    (void)state;
    refuse(keyed, "id,v\n1,\"a\nb\xE9\"\n2,b\n",
           "line 3: byte 0xE9 is not valid UTF-8; set encoding");
    refuse(keyed, "id,v\r1,a\r\xC3", "line 3: byte 0xC3 is not valid UTF-8");
    refuse_bytes(keyed, BYTES("i\0d\0\n\0"), "line 1: the file has a NUL byte");
    refuse_bytes(keyed, BYTES("id\n1\n\0"), "line 3: the file ends with NUL bytes");
    refuse_bytes(keyed, BYTES("\xFF\xFEi\0d\0\n\0x"),
                 "line 2: the file ends in the middle of a UTF");
    refuse_bytes(keyed, BYTES("\xFF\xFEi\0d\0\n\0\x01\xDCx\0"), "is not valid UTF-16LE");
    refuse(encoded_in("windows-1252"), "id\n\x81\n", "line 2: byte 0x81 is not valid windows-1252");
    refuse(keyed, "PK\x03\x04 and so on", "the file is a zip archive or an Excel workbook");
}

/* Every run of four bytes from the edges of UTF-8's ranges, across each edge of a vector. */
static void the_vector_check_agrees_with_the_plain_one(void **state)
{
    static const unsigned char edges[] = {0x00, 0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0,
                                          0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED,
                                          0xEF, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF};
    static const size_t places[] = {0, 14, 28, 29, 30, 31, 61, 92};
    const size_t count = COUNT_OF(edges);
    char bytes[96];

    (void)state;
    for (size_t run = 0; run < count * count * count * count; run++) {
        for (size_t place = 0; place < COUNT_OF(places); place++) {
            struct slice text = {bytes, sizeof bytes};
            size_t valid = places[place];

            memset(bytes, 'a', sizeof bytes);
            for (size_t i = 0, rest = run; i < 4; i++, rest /= count)
                bytes[places[place] + i] = (char)edges[rest % count];
            while (valid < text.size && bytes[valid] &&
                   slice_character_size(slice_after(text, valid)))
                valid += slice_character_size(slice_after(text, valid));
            cpu_limit_level(CPU_PORTABLE);
            assert_int_equal(utf8_prefix(text), valid);
            cpu_limit_level(CPU_AVX2);
            assert_int_equal(utf8_prefix(text), valid);
        }
    }
}

static int collect(void *context, struct slice bytes)
{
    buffer_add_slice(context, bytes);
    return buffer_status(context);
}

static void check_members(enum compression compression)
{
    struct buffer file = {0};
    struct buffer plain = {0};

    assert_int_equal(compress_member(compression, (struct slice){cafe, 11}, &file), 0);
    size_t first = file.size;
    assert_int_equal(compress_member(compression, slice_of(""), &file), 0);
    size_t second = file.size;
    assert_int_equal(compress_member(compression, slice_of(cafe + 11), &file), 0);
    expect_bytes(keyed, buffer_slice(&file), cafe_read);

    struct slice rest = buffer_slice(&file);
    assert_int_equal(decompress_input(byte_input_of(&rest), collect, &plain), 0);
    assert_string_equal(buffer_string(&plain), cafe);

    for (size_t size = 4; size < file.size; size++) {
        if (size != first && size != second)
            refuse_bytes(keyed, (struct slice){file.data, size}, "data is truncated");
    }
    buffer_add_string(&file, "2,more\n");
    refuse_bytes(keyed, buffer_slice(&file), "data is damaged");
    buffer_release(&file);
    buffer_release(&plain);
}

static void reads_archives_of_several_members(void **state)
{
    struct buffer file = {0};

    (void)state;
    check_members(COMPRESSION_GZIP);
    check_members(COMPRESSION_ZSTD);

    buffer_add_slice(&file, BYTES("\x50\x2A\x4D\x18\x01\0\0\0x"));
    assert_int_equal(compress_member(COMPRESSION_ZSTD, slice_of(cafe), &file), 0);
    expect_bytes(keyed, buffer_slice(&file), cafe_read);

    file.size = 0;
    assert_int_equal(compress_member(COMPRESSION_GZIP, slice_of(cafe), &file), 0);
    size_t checksum = file.size - 8;
    buffer_add_repeated(&file, 0, 100);
    expect_bytes(keyed, buffer_slice(&file), cafe_read);
    file.data[checksum] ^= 1;
    refuse_bytes(keyed, buffer_slice(&file), "the gzip data is damaged (incorrect data check)");
    buffer_release(&file);
}

static int count_bytes(void *context, struct slice bytes)
{
    *(uint64_t *)context += bytes.size;
    return 0;
}

/* Decompresses zstd that has `padding` bytes to skip, then so many MiB of line ends. */
static int grow(uint32_t padding, size_t mebibytes, uint64_t *total)
{
    struct buffer plain = {0};
    struct buffer member = {0};
    struct buffer file = {0};

    buffer_add_string(&file, "\x50\x2A\x4D\x18");
    buffer_add(&file, &(uint32_t){htole32(padding)}, sizeof padding);
    buffer_add_repeated(&file, 0, padding);
    buffer_add_repeated(&plain, '\n', 1 << 20);
    assert_int_equal(compress_member(COMPRESSION_ZSTD, buffer_slice(&plain), &member), 0);
    for (size_t i = 0; i < mebibytes; i++)
        buffer_add_slice(&file, buffer_slice(&member));

    struct slice rest = buffer_slice(&file);
    *total = 0;
    int error = decompress_input(byte_input_of(&rest), count_bytes, total);
    buffer_release(&plain);
    buffer_release(&member);
    buffer_release(&file);
    return error;
}

static void an_archive_may_not_grow_without_limit(void **state)
{
    uint64_t total;

    (void)state;
    assert_int_equal(grow(65000, 1024, &total), 0);
    assert_int_equal(total, 1 << 30);
    assert_int_equal(grow(2000000, 1100, &total), 0);
    assert_int_equal(total, 1100 << 20);

    assert_int_equal(grow(0, 1025, &total), EBADMSG);
    assert_non_null(strstr(error_message(), "grows past 1 GiB and 1,000 times its size"));
    assert_int_equal(total, 16 << 20);
    assert_int_equal(grow(1100000, 2048, &total), EBADMSG);
}

/* A file whose second line is `count` of one byte, between two strings. */
static struct slice long_row(struct buffer *file, const char *before, char byte, size_t count,
                             const char *after)
{
    buffer_set(file, slice_of("id,v\n"));
    buffer_add_string(file, before);
    buffer_add_repeated(file, byte, count);
    buffer_add_string(file, after);
    return buffer_slice(file);
}

static size_t size_of_value(struct slice file)
{
    const struct csv_record *record;
    struct trial_run run;

    assert_int_equal(trial_start(&run, &(struct trial){.later_reads = 512}, file), 0);
    assert_int_equal(csv_reader_next(run.reader, &record), 0);

    size_t size = record->fields[1].size;
    csv_reader_destroy(run.reader);
    return size;
}

static void a_record_may_have_16_mib(void **state)
{
    struct buffer file = {0};

    (void)state;
    assert_int_equal(size_of_value(long_row(&file, "1,", 'x', RECORD_SIZE_MAX - 2, "\r\n")),
                     RECORD_SIZE_MAX - 2);
    assert_int_equal(size_of_value(long_row(&file, "1,", '"', 4000002, "\n")), 2000000);
    refuse_bytes(keyed, long_row(&file, "1,", 'x', RECORD_SIZE_MAX - 1, "\n"),
                 "line 2: the record is over the limit of 16 MiB");
    refuse_bytes(keyed, long_row(&file, "1,\"", '\n', RECORD_SIZE_MAX, "\"\n"),
                 "line 2: the quote that opens field 2 (\") is not closed within the record limit");
    refuse_bytes((struct trial){.options.skip_footer = 1},
                 long_row(&file, "1,a\n", '\n', (size_t)3 * RECORD_SIZE_MAX, "2,b\n"),
                 "line 2: what may be the footer runs on for over 32 MiB");
    buffer_release(&file);
}

static void a_record_may_have_4096_columns(void **state)
{
    struct buffer file = {0};
    struct buffer out = {0};

    (void)state;
    buffer_add_string(&file, "id");
    for (size_t i = 1; i < COLUMNS_MAX; i++)
        buffer_printf(&file, ";c%zu", i);
    assert_int_equal(transcribe(&keyed, buffer_slice(&file), &out), 0);
    buffer_add_char(&file, ';');
    assert_int_equal(transcribe(&keyed, buffer_slice(&file), &out), 0);
    assert_true(slice_ends_with(buffer_slice(&out), "<c4095>"));
    buffer_add_char(&file, 'x');
    refuse_bytes(keyed, buffer_slice(&file),
                 "line 1: the record is over the limit of 4,096 columns");

    assert_int_equal(transcribe(&keyed, long_row(&file, "1", ',', 4095, "\n"), &out), 0);
    refuse_bytes(keyed, long_row(&file, "1", ',', 4096, "\n"), "line 2: the record is over the");
    refuse_bytes(keyed, long_row(&file, "1", ',', 1000000, "\n"), "4,096 columns");
    buffer_release(&file);
    buffer_release(&out);
}

static size_t allocations_left;

static bool fail_one_allocation(void)
{
    return allocations_left-- == 0;
}

/* Whichever allocation fails, the result is ENOMEM or the right one. */
static void sweep(struct trial trial, struct slice file)
{
    struct buffer wanted = {0};
    struct buffer out = {0};
    size_t failures = 0;
    bool reached = true;

    assert_int_equal(transcribe(&trial, file, &wanted), 0);
    assert_non_null(buffer_reserve(&out, 2 * wanted.size));
    for (size_t nth = 0; reached; nth++) {
        allocations_left = nth;
        memory_set_fault(fail_one_allocation);
        int error = transcribe(&trial, file, &out);
        memory_set_fault(NULL);

        reached = allocations_left > nth;
        failures += error != 0;
        if (error)
            assert_int_equal(error, ENOMEM);
        else
            assert_true(slice_equal(buffer_slice(&out), buffer_slice(&wanted)));
    }
    assert_true(failures > 3);
    buffer_release(&wanted);
    buffer_release(&out);
}

static void any_allocation_may_fail(void **state)
{
    const struct trial trial = {.keys = {"id"}, .options = {.escape = '\\', .trailer = "END"}};
    struct buffer text = {0};
    struct buffer encoded = {0};
    struct buffer file = {0};

    (void)state;
    buffer_add_string(&text, UTF8_BOM "Sales\nid;v\nid;v\nID;x\n1;\"a\"\"");
    buffer_add_repeated(&text, 'x', 500);
    buffer_add_string(&text, "\"\n2;\\\"");
    buffer_add_repeated(&text, 'y', 20000);
    buffer_add_repeated(&text, ';', 300);
    buffer_add_string(&text, "\nEND\n");
    sweep(trial, buffer_slice(&text));

    assert_int_equal(encoding_add("UTF-16BE", buffer_slice(&text), &encoded), 0);
    for (enum compression compression = COMPRESSION_GZIP; compression <= COMPRESSION_ZSTD;
         compression++) {
        file.size = 0;
        assert_int_equal(compress_member(compression, buffer_slice(&encoded), &file), 0);
        sweep(trial, buffer_slice(&file));
    }
    buffer_release(&text);
    buffer_release(&encoded);
    buffer_release(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bom_settles_the_encoding),
        cmocka_unit_test(reads_the_encoding_that_the_option_names),
        cmocka_unit_test(bytes_outside_the_encoding_fail_the_file),
        cmocka_unit_test(the_vector_check_agrees_with_the_plain_one),
        cmocka_unit_test(reads_archives_of_several_members),
        cmocka_unit_test(an_archive_may_not_grow_without_limit),
        cmocka_unit_test(a_record_may_have_16_mib),
        cmocka_unit_test(a_record_may_have_4096_columns),
        cmocka_unit_test(any_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
