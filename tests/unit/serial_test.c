/* The two encodings of a struct, byte for byte. */
#include "storage_support.h"

#include "base/serial.h"

struct item {
    unsigned size;
};

struct sample {
    uint64_t number;
    bool is_set;
    char letter;
    struct item inner;
    struct item *items;
    size_t count;
    char name[4];
    char *note;
};

static const struct serial_field item_fields[] = {{MEMBER(item, size)}};
static const struct serial_type item_type = {FIELDS(item, item_fields)};
static const struct serial_field sample_fields[] = {
    {MEMBER(sample, number)},
    {MEMBER(sample, is_set), SERIAL_FLAG},
    {MEMBER(sample, letter)},
    {MEMBER(sample, inner), SERIAL_STRUCT, &item_type},
    {MEMBER(sample, items), SERIAL_LIST, &item_type},
    {MEMBER(sample, name), SERIAL_CHARS},
    {MEMBER(sample, note), SERIAL_STRING},
};
static const struct serial_type sample_type = {FIELDS(sample, sample_fields), 1, true};

#define BYTES(string) ((struct slice){string, sizeof(string) - 1})
#define TAGGED                                                                                     \
    BYTES("\x08\xac\x02\x10\x01\x18\x03\x22\x02\x08\x04\x2a\x00\x2a\x02\x08\x05\x32\x02xy\x3a\x01" \
          "\x00")
#define POSITIONAL BYTES("\xac\x02\x07\x04\x02\x00\x05xy")

static struct item items[] = {{0}, {5}};
static const struct sample full = {300, true, 3, {4}, items, COUNT_OF(items), "xy", ""};

static void expect_packed(enum serial_encoding encoding, const struct sample *sample,
                          struct slice bytes)
{
    struct buffer packed = {0};

    serial_pack(&packed, encoding, &sample_type, sample);
    assert_slice(buffer_slice(&packed), bytes);
    buffer_release(&packed);
}

static void both_encodings_are_as_specified(void **state)
{
    struct sample sample;

    (void)state;
    expect_packed(SERIAL_TAGGED, &full, TAGGED);
    expect_packed(SERIAL_POSITIONAL, &full, POSITIONAL);
    expect_packed(SERIAL_TAGGED, &(struct sample){0}, BYTES(""));

    assert_ok(serial_unpack(TAGGED, SERIAL_TAGGED, &sample_type, &sample));
    expect_packed(SERIAL_TAGGED, &sample, TAGGED);
    serial_release(&sample_type, &sample);

    assert_ok(serial_unpack(POSITIONAL, SERIAL_POSITIONAL, &sample_type, &sample));
    assert_null(sample.note);
    sample.note = full.note;
    expect_packed(SERIAL_TAGGED, &sample, TAGGED);
    serial_release(&sample_type, &sample);
}

static void a_tag_from_a_later_release_is_skipped(void **state)
{
    struct sample sample;

    (void)state;
    assert_ok(serial_unpack(BYTES("\x40\x09\x22\x05\x12\x01z\x08\x04\x08\x06"), SERIAL_TAGGED,
                            &sample_type, &sample));
    expect_packed(SERIAL_TAGGED, &sample, BYTES("\x08\x06\x22\x02\x08\x04"));
}

static void expect_malformed(enum serial_encoding encoding, struct slice bytes)
{
    struct sample sample;

    assert_int_equal(serial_unpack(bytes, encoding, &sample_type, &sample), EUCLEAN);
    serial_release(&sample_type, &sample);
}

static void what_does_not_fit_its_field_is_refused(void **state)
{
    (void)state;
    expect_malformed(SERIAL_TAGGED, BYTES("\x00\x01"));         /* tag 0 */
    expect_malformed(SERIAL_TAGGED, BYTES("\x08"));             /* no value */
    expect_malformed(SERIAL_TAGGED, BYTES("\x0a\x00"));         /* a slice for a number */
    expect_malformed(SERIAL_TAGGED, BYTES("\x41\x00"));         /* another wire type */
    expect_malformed(SERIAL_TAGGED, BYTES("\x10\x02"));         /* a flag of 2 */
    expect_malformed(SERIAL_TAGGED, BYTES("\x18\x80\x02"));     /* 256 in a byte */
    expect_malformed(SERIAL_TAGGED, BYTES("\x32\x04wxyz"));     /* no room for the NUL */
    expect_malformed(SERIAL_TAGGED, BYTES("\x3a\x01z"));        /* a string without one */
    expect_malformed(SERIAL_POSITIONAL, BYTES("\x01\x01\x01")); /* cut short */
    expect_malformed(SERIAL_POSITIONAL, BYTES("\x01\x01\x01\xff\xff\xff\xff\x0f"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_encodings_are_as_specified),
        cmocka_unit_test(a_tag_from_a_later_release_is_skipped),
        cmocka_unit_test(what_does_not_fit_its_field_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
