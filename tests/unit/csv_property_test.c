/* Random files. Each run prints its seed; SEED=N in the environment replays one. */
#include <csv.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "csv_expect.h"
#include "format/compression.h"
#include "format/csv/chunker.h"
#include "format/csv/scanner.h"
#include "format/encoding.h"
#include "format/window.h"

static uint64_t random_state;

static size_t random_below(size_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(random_state >> 33) % limit;
}

static void add_random_text(struct buffer *out, size_t pieces_max)
{
    static const char *const pieces[] = {
        "a",  "bc", "é", "表", "😀",   ",", ",",  ";",    "\t", "|",
        "\"", "\"", "'", "\\", "\\N", " ", "\n", "\r\n", "\r", "some text that is longer",
    };

    for (size_t count = random_below(pieces_max + 1); count > 0; count--)
        buffer_add_string(out, pieces[random_below(COUNT_OF(pieces))]);
}

/* One of the ways to write a table. */
struct style {
    struct trial trial;
    struct csv_syntax syntax;
    const char *line_end;
};

static struct style random_style(bool standard)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    struct style style = {.trial = keyed, .line_end = line_ends[random_below(3)]};

    if (!standard) {
        style.trial.quote = random_below(4) ? '"' : '\'';
        style.trial.options.escape = random_below(3) ? 0 : '\\';
    }

    struct read_options options = trial_options(&style.trial);
    style.syntax =
        csv_syntax_of(&options, CSV_DELIMITERS[random_below(4)], !standard && !random_below(4));
    return style;
}

static void write_value(const struct csv_syntax *syntax, const char *value, struct buffer *out)
{
    const char special[] = {syntax->delimiter, syntax->quote, '\r', '\n', '\0'};
    bool must_protect = strpbrk(value, special) != NULL;
    bool quoted = (must_protect && !syntax->escape) || slice_ends_with(slice_of(value), "\r") ||
                  random_below(3) == 0;

    if (quoted)
        buffer_add_char(out, syntax->quote);
    for (; *value; value++) {
        if (syntax->escape && (*value == syntax->escape || (!quoted && strchr(special, *value))))
            buffer_add_char(out, syntax->escape);
        else if (*value == syntax->quote)
            buffer_add_char(out, (char)(syntax->escape ? syntax->escape : syntax->quote));
        buffer_add_char(out, *value);
    }
    if (quoted)
        buffer_add_char(out, syntax->quote);
}

/* Writes a table of three columns, and the transcript that reading it should give. */
static void write_table(const struct style *style, size_t rows, struct buffer *file,
                        struct buffer *wanted)
{
    const char separator[] = {style->syntax.delimiter, style->syntax.spaced ? ' ' : '\0', '\0'};
    struct buffer value = {0};
    uint64_t line = 2;

    buffer_printf(file, "id%sv%sw", separator, separator);
    buffer_set(wanted, slice_of("<id><v><w>"));
    for (size_t row = 0; row < rows; row++) {
        size_t start = file->size;

        buffer_printf(file, "%s%zu", style->line_end, row);
        buffer_printf(wanted, " %" PRIu64 ":<%zu>", line, row);
        for (size_t column = 1; column < 3; column++) {
            value.size = 0;
            add_random_text(&value, 8);
            buffer_add_string(file, separator);
            write_value(&style->syntax, buffer_string(&value), file);
            buffer_printf(wanted, "<%s>", buffer_string(&value));
        }
        line += csv_count_line_ends(slice_after(buffer_slice(file), start));
    }
    if (random_below(2))
        buffer_add_string(file, style->line_end);
    buffer_release(&value);
}

static void expect_at_every_split(struct trial trial, struct slice file, const char *wanted)
{
    struct buffer out = {0};

    for (enum cpu_level speed = CPU_GENERAL; speed <= CPU_AVX2; speed++) {
        cpu_limit_level(speed);
        for (trial.first_read = 1; trial.first_read <= file.size; trial.first_read++)
            assert_string_equal(transcribe_outcome(&trial, file, &out), wanted);
    }
    buffer_release(&out);
}

/* libcsv on its own, with nothing of ours around it. */
struct reference {
    struct buffer *out;
    struct buffer row;
    uint64_t line;
};

static void reference_field(void *bytes, size_t size, void *context)
{
    struct reference *reference = context;

    transcribe_fields(&reference->row, &(struct slice){bytes, size}, 1);
}

static void reference_row(int line_end, void *context)
{
    struct reference *reference = context;

    (void)line_end;
    if (reference->line > 1)
        buffer_printf(reference->out, " %" PRIu64 ":", reference->line);
    buffer_add_slice(reference->out, buffer_slice(&reference->row));
    reference->line += 1 + csv_count_line_ends(buffer_slice(&reference->row));
    reference->row.size = 0;
}

static int no_space(unsigned char byte)
{
    (void)byte;
    return 0;
}

static void read_with_libcsv(struct slice file, char delimiter, struct buffer *out)
{
    struct reference reference = {.out = out, .line = 1};
    struct csv_parser parser;

    out->size = 0;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_space_func(&parser, no_space);
    csv_set_delim(&parser, (unsigned char)delimiter);
    assert_int_equal(
        csv_parse(&parser, file.data, file.size, reference_field, reference_row, &reference),
        file.size);
    assert_int_equal(csv_fini(&parser, reference_field, reference_row, &reference), 0);
    csv_free(&parser);
    buffer_release(&reference.row);
}

static void standard_files_give_the_records_of_libcsv(void **state)
{
    struct buffer file = {0};
    struct buffer wanted = {0};

    (void)state;
    for (size_t round = 0; round < 200; round++) {
        struct style style = random_style(true);

        file.size = 0;
        write_table(&style, random_below(10), &file, &wanted);
        read_with_libcsv(buffer_slice(&file), style.syntax.delimiter, &wanted);
        expect_at_every_split(style.trial, buffer_slice(&file), buffer_string(&wanted));
    }
    buffer_release(&file);
    buffer_release(&wanted);
}

/* Leaving a record to libcsv changes only the speed, so no comparison of records would show it. */
static void the_scanners_take_every_standard_record(void **state)
{
    struct buffer file = {0};
    struct buffer wanted = {0};
    struct csv_fields fields;

    (void)state;
    cpu_limit_level(CPU_AVX2);
    csv_fields_init(&fields);
    assert_int_equal(
        memory_grow(&fields.items, &fields.capacity, 3 + CSV_FIELDS_SPARE, sizeof *fields.items),
        0);
    for (size_t round = 0; round < 100; round++) {
        struct style style = random_style(true);
        csv_scanner *scanner = csv_scanner_for(round % 2 ? cpu_level() : CPU_PORTABLE);
        struct csv_scan scan;

        file.size = 0;
        write_table(&style, 50, &file, &wanted);
        buffer_add_string(&file, style.line_end);
        buffer_add_repeated(&file, 0, TEXT_WINDOW_PADDING);

        struct slice rest = {file.data, file.size - TEXT_WINDOW_PADDING};
        for (size_t line = 0; line <= 50; line++) {
            assert_true(scanner(&fields, &style.syntax, rest, &scan));
            assert_int_equal(fields.count, 3);
            rest = slice_after(rest, scan.size + strlen(style.line_end));
        }
    }
    csv_fields_release(&fields);
    buffer_release(&file);
    buffer_release(&wanted);
}

static void any_text_reads_alike_at_every_speed_and_split(void **state)
{
    struct buffer file = {0};
    struct buffer wanted = {0};

    (void)state;
    for (size_t round = 0; round < 400; round++) {
        struct style style = random_style(false);

        file.size = 0;
        write_table(&style, random_below(2), &file, &wanted);
        add_random_text(&file, 80);
        style.trial.detailed = true;
        style.trial.options.skip_footer = random_below(2);
        cpu_limit_level(CPU_GENERAL);
        expect_at_every_split(style.trial, buffer_slice(&file),
                              transcribe_outcome(&style.trial, buffer_slice(&file), &wanted));
    }
    buffer_release(&file);
    buffer_release(&wanted);
}

/* Mostly good rows, so that the skimmer gets far, with all that could mislead it in between. */
static void write_untidy_table(const struct style *style, struct buffer *file)
{
    static const char *const oddities[] = {"",       "---",  "id",     "5\" pipe",
                                           UTF8_BOM, "\x1A", "#TYPE x"};
    struct buffer unused = {0};

    for (size_t parts = 1 + random_below(12); parts > 0; parts--) {
        write_table(style, random_below(3) ? random_below(40) : 0, file, &unused);
        for (size_t rows = random_below(2) * random_below(150); rows > 0; rows--)
            buffer_printf(file, "%s%.*s%cv%c%.*s", style->line_end, (int)random_below(4), "i7d",
                          style->syntax.delimiter, style->syntax.delimiter, (int)random_below(4),
                          "x y");
        buffer_add_string(file, style->line_end);
        if (random_below(8) == 0)
            add_random_text(file, 4);
        else
            buffer_add_string(file, oddities[random_below(COUNT_OF(oddities))]);
        buffer_add_string(file, parts > 1 || random_below(2) ? style->line_end : "");
    }
    buffer_release(&unused);
}

static void forks_and_sheets_give_what_one_reader_does(void **state)
{
    struct buffer file = {0};

    (void)state;
    for (size_t round = 0; round < 4000; round++) {
        struct style style = random_style(round % 2);

        file.size = 0;
        write_untidy_table(&style, &file);
        style.trial.detailed = true;
        style.trial.later_reads = random_below(4) ? 130 + random_below(700) : 0;
        cpu_limit_level(random_below(2) ? CPU_PORTABLE : CPU_AVX2);
        style.trial.options.skip_footer = random_below(3) ? 0 : random_below(30);
        if (!random_below(4)) {
            style.trial.options.trailer = "TRL{rows}";
            buffer_add_string(&file, "\nTRL999999");
        }
        assert_true(forks_read_alike(style.trial, buffer_slice(&file)));
    }
    buffer_release(&file);
}

/* A skimmer that gave up would change only the speed. */
static void the_skimmers_get_near_the_end_of_a_standard_table(void **state)
{
    struct buffer file = {0};
    struct buffer unused = {0};

    (void)state;
    for (size_t round = 0; round < 100; round++) {
        struct style style = random_style(true);

        cpu_limit_level(round % 2 ? CPU_AVX2 : CPU_PORTABLE);
        file.size = 0;
        write_table(&style, 500, &file, &unused);

        struct csv_cursor reached = csv_find_chunk_end(&style.syntax, buffer_slice(&file));
        assert_in_range(reached.offset, file.size - 1500, file.size);
        assert_int_equal(reached.lines,
                         csv_count_line_ends((struct slice){file.data, reached.offset}));
    }
    buffer_release(&file);
    buffer_release(&unused);
}

static void a_table_survives_any_dialect_encoding_and_compression(void **state)
{
    static const char *const encodings[] = {"", "", "UTF-16LE", "UTF-32BE", "GB18030"};
    struct buffer text = {0};
    struct buffer encoded = {0};
    struct buffer file = {0};
    struct buffer wanted = {0};

    (void)state;
    for (size_t round = 0; round < 300; round++) {
        struct style style = random_style(false);
        const char *encoding = encodings[random_below(COUNT_OF(encodings))];

        text.size = encoded.size = file.size = 0;
        if (random_below(2))
            buffer_add_string(&text, UTF8_BOM);
        if (text.size == 0 || encoding[0] == 'G')
            snprintf(style.trial.options.encoding, ENCODING_NAME_MAX, "%s", encoding);
        write_table(&style, random_below(round % 30 ? 50 : 10000), &text, &wanted);
        assert_int_equal(encoding_add(encoding, buffer_slice(&text), &encoded), 0);
        assert_int_equal(compress_member(random_below(3), buffer_slice(&encoded), &file), 0);
        expect_bytes(style.trial, buffer_slice(&file), buffer_string(&wanted));
    }
    buffer_release(&text);
    buffer_release(&encoded);
    buffer_release(&file);
    buffer_release(&wanted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standard_files_give_the_records_of_libcsv),
        cmocka_unit_test(the_scanners_take_every_standard_record),
        cmocka_unit_test(any_text_reads_alike_at_every_speed_and_split),
        cmocka_unit_test(forks_and_sheets_give_what_one_reader_does),
        cmocka_unit_test(the_skimmers_get_near_the_end_of_a_standard_table),
        cmocka_unit_test(a_table_survives_any_dialect_encoding_and_compression),
    };
    const char *seed = getenv("SEED");

    if (!seed || !slice_to_number(slice_of(seed), &random_state))
        random_state = clock_now();
    printf("SEED=%" PRIu64 "\n", random_state);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
