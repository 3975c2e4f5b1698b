#include "csv_expect.h"

#define BOM "\xEF\xBB\xBF"

static void reads_quotes_and_line_ends(void **state)
{
    (void)state;
    expect(keyed, "id,v\n1,a\r\n2,b\r3,c", "<id><v> 2:<1><a> 3:<2><b> 4:<3><c>");
    expect(keyed, "id,v\n1,\"a,\"\"b\"\"\"\n\"2\",\"\"\n", "<id><v> 2:<1><a,\"b\"> 3:<2><>");
    expect(keyed, "id,v\n1,\"a\r\nb\rc\nd\"\n2, b \n", "<id><v> 2:<1><a\r\nb\rc\nd> 6:<2>< b >");
    expect(keyed, "id,v\n1\n2,b,c\n", "<id><v> 2:<1> 3:<2><b><c>");
    expect(keyed, "id\n\"\"\n\n", "<id> 2:<>");
    expect((struct trial){.quote = '\''}, "id,v\n'a,''b',\"c\n", "<id><v> 2:<a,'b><\"c>");
    expect((struct trial){.quoteless = true}, "id,v\n\"a,b\"\n", "<id><v> 2:<\"a><b\">");
}

static void a_stray_quote_costs_one_row_at_most(void **state)
{
    (void)state;
    expect(keyed, "id,v\n1,5\" pipe\n2,\"a\"b\n3,c\n",
           "<id><v> 2:<1><5\" pipe> 3:<2><a>!2 4:<3><c>");
    expect(keyed, "id,v\n\"a \"b\" c\",\"d\"\n3,c\n", "<id><v> 2:<a ><d>!1 3:<3><c>");
    expect(keyed, "id,v\n1,\"a\nb\"c\n3,c\n", "<id><v> 2:<1><a\nb>!2 4:<3><c>");
    expect(keyed, "id,v\n\"1\"  ,\"a\"  \n", "<id><v> 2:<1><a>");
}

static void an_open_quote_fails_the_file(void **state)
{
    (void)state;
    refuse(keyed, "id,v\n1,\"a\n2,b\n",
           "line 2: the quote that opens field 2 (\"a) is never closed");
    refuse(keyed, "id,v\n\"1\n\",\"a\n", "line 3: the quote that opens field 2");
    refuse(keyed, "id,v\n1,\"6\\\"\"\n", "set escape = '\\'");
    refuse(keyed, "\"id,v\n", "line 1: the quote that opens field 1");
    refuse(keyed, "id,v\n1,\"a\n2,b\n3,\"c\"\n", "line 2: the quote that opens field 2 is never");
}

static void reads_escapes(void **state)
{
    const struct trial escaped = {.keys = {"id"}, .options.escape = '\\'};

    (void)state;
    expect(escaped, "id,v\n1,\"d:\\\\tmp\\\\\"\n2,\"6\\\" a\"\"\"\n",
           "<id><v> 2:<1><d:\\tmp\\> 3:<2><6\" a\">");
    expect(escaped, "id,v\n\\N,\\N\n\"\\N\",\\Nx\n\\\\N,a\\N\n\\N\n",
           "<id><v> 2:<><> 3:<\\N><\\Nx> 4:<\\N><a\\N> 5:<>");
    expect(escaped, "id\tv\n1\ta\\\tb\\\nc\\\r\nd\n\\\"2\t\\t\\n\\f\\x\\",
           "<id><v> 2:<1><a\tb\nc\r\nd> 5:<\"2><\t\n\f\\x\\>");
    expect(escaped, "id,v\n1,C:\\temp\\new\n", "<id><v> 2:<1><C:\\temp\\new>");
    expect((struct trial){.options.escape = '"'}, "id,v\n1,\"a\"\"\"\n", "<id><v> 2:<1><a\">");
    expect(keyed, "id,v\n1,\\N\n", "<id><v> 2:<1><\\N>");
}

static void detects_the_delimiter(void **state)
{
    const struct trial keyless = {0};

    (void)state;
    expect(keyed, "a,b,c;id\n1,5;2\n", "<a,b,c><id> 2:<1,5><2>");
    expect(keyed, "id|v\n1|a,b\n", "<id><v> 2:<1><a,b>");
    expect(keyed, "\"a\nb\"\tid\n1\t2\n", "<a\nb><id> 3:<1><2>");
    expect(keyed, "id\na;b\n", "<id> 2:<a;b>");
    expect(keyless, "name;price, net, EUR\na;1\n", "<name><price, net, EUR> 2:<a><1>");
    expect(keyless, "\"a,b\";\"c\"\n1;2\n", "<a,b><c> 2:<1><2>");
    expect(keyless, "sep=^\na,b^c\n", "<a,b><c>");
    expect((struct trial){.options.delimiter = ':'}, "sep=;\na;b:c\n", "<a;b><c>");
}

static void drops_a_space_after_separators_as_the_header_does(void **state)
{
    (void)state;
    expect(keyed, "id, \"v, w\"\n1, \"a, b\"\n2,  c\n 3,d\n",
           "<id><v, w> 2:<1><a, b> 3:<2>< c> 4:< 3><d>");
    expect(keyed, "id, v,w\n1, a, b\n", "<id><v><w> 2:<1>< a>< b>");
}

static void finds_the_header_under_titles(void **state)
{
    struct trial trial = {.keys = {"id"}, .detailed = true};
    struct buffer file = {0};

    (void)state;
    expect(trial, "\"Sales, 5\" pipes\nMarch,\n\nID,v\n", "<ID><v> header 4, lines 4, skipped 3");
    expect(trial, "\"Sales\nid,v\n", "<id><v> header 2, lines 2, skipped 1");
    expect(trial, BOM "sep=;\r\n\r\nid;v", "<id><v> header 3, lines 3, skipped 0, unended");
    expect((struct trial){.keys = {"a", "b"}}, "a\na,b\n1,2\n", "<a><b> 3:<1><2>");
    expect((struct trial){.columns = {"v"}}, "Sales\nu,v\n1,2\n", "<u><v> 3:<1><2>");

    buffer_add_repeated(&file, '\n', 98);
    buffer_add_string(&file, "Sales\nid,v\n");
    expect(keyed, buffer_string(&file), "<id><v>");
    file.size = 0;
    buffer_add_repeated(&file, '\n', 99);
    buffer_add_string(&file, "Sales\nid,v\n");
    expect(keyed, buffer_string(&file), "<Sales> 101:<id><v>");
    buffer_release(&file);
}

static void takes_the_likeliest_line_when_the_key_is_missing(void **state)
{
    (void)state;
    expect((struct trial){.keys = {"id"}, .columns = {"v"}}, "Sales\nno;v\n1;2\n",
           "<no><v> 3:<1><2>");
    expect(keyed, "1;1\n", "<1><1>");
}

static void data_above_the_header_fails_the_file(void **state)
{
    (void)state;
    refuse(keyed, "2,b\n3,c\nid,v\n",
           "line 1: this looks like data, but the header is below it, on line 3; "
           "move the header up, or set skip_lines = 2");
    refuse(keyed, "Sales\n2,b\nid, v\n", "line 2: this looks like data");
    refuse(keyed, "2,b\nid,v,\n", "line 1: this looks like data");
    refuse(keyed, "2,b,\nid,v,\n", "line 1: this looks like data");
    expect((struct trial){.keys = {"id"}, .options.skip_lines = 2}, "\"2,b\nid,w\nid,v\n1,a\n",
           "<id><v> 4:<1><a>");
}

static void checks_the_names(void **state)
{
    (void)state;
    expect(keyed, ", id ,,v,\n1,2,3,4,\n", "<column_1><id><column_3><v> 2:<1><2><3><4><>");
    refuse(keyed, "id,amount,amount\n", "line 1: the header names \"amount\" twice");
    refuse(keyed, "id,\"a\"b\n", "line 1: field 2 of the header has text after its closing quote");
}

static void skips_what_is_not_data(void **state)
{
    (void)state;
    expect(keyed, "", "");
    expect(keyed, BOM "\r\n \n\x1A", "");
    expect(keyed, "#TYPE Demo.Item\r\n\"id\",\"v\"\r\n\"1\",\"a\"\r\n", "<id><v> 3:<1><a>");
    expect(keyed, "id;v\n\n\r\n\r\r\n;\n ; ;\n1;a\n\x1A", "<id><v> 8:<1><a>");
    expect(keyed, "id,v\n1,\"a\"\x1A\x1A", "<id><v> 2:<1><a>");
    expect(keyed, "id,v\n1,a\x1A,\n", "<id><v> 2:<1><a\x1A><>");
    expect(keyed, "id  ,v\n----,-\n1   ,a\n--,--\n", "<id><v> 3:<1   ><a> 4:<--><-->");
    expect(keyed, "id,v\n-,-\n", "<id><v> 2:<-><->");
}

static void skips_the_heads_of_joined_files(void **state)
{
    (void)state;
    expect(keyed, "id,v\n1,a\n\x1A" BOM "sep=,\n#TYPE A\n\"ID\",\"V\"\n" BOM "\"2\",b\n",
           "<id><v> 2:<1><a> 6:<2><b>");
    expect(keyed, ",id,\n0,1,\n,id,\n", "<column_1><id> 2:<0><1><>");
    expect((struct trial){0}, ",a\n0,1\n,a\n", "<column_1><a> 2:<0><1>");
    expect(keyed, "id\nID\nid\n", "<id> 2:<ID>");
}

static void another_header_fails_the_file(void **state)
{
    (void)state;
    refuse(keyed, "id,v\n1,a\nv,id\nb,2\n", "line 3: \"v,id\" is a second header");
    refuse(keyed, "id,v\n1,a\nw,id\n", "line 3: \"w,id\" is a second header");
    refuse(keyed, "id,v\n1,a\nid\n", "line 3: \"id\" is a second header");
    refuse(keyed, "u,v,w,id\nID,U,V,2026\n", "line 2: \"ID,U,V,2026\" is a second header");
    refuse(keyed, "id,v,2025\nid,2026,v\n", "second header");
    refuse((struct trial){.keys = {"order_no"}}, "order_no,v\nW,ORDER_NO\n", "second header");
    refuse((struct trial){0}, "a,b\n1,2\nb,a\n", "line 3: \"b,a\" is a second header");
}

static void a_value_may_spell_the_name_of_a_key(void **state)
{
    (void)state;
    expect(keyed, "id,state\n7,id\nID,Idaho\nid,5\nid,id\n",
           "<id><state> 2:<7><id> 3:<ID><Idaho> 4:<id><5> 5:<id><id>");
    expect((struct trial){.keys = {"a", "b"}}, "a,b\nb,c\n", "<a><b> 2:<b><c>");
}

static void reads_files_without_a_header(void **state)
{
    const struct trial trial = {.headerless = true, .keys = {"id"}, .columns = {"id", "v"}};

    (void)state;
    expect(trial, BOM "K1  |a,b,c\nid|w\n", "<id><v> 1:<K1  ><a,b,c> 2:<id><w>");
    expect(trial, "id,v\n1, a\n", "<id><v> 2:<1>< a>");
    expect(trial, "1;2,5\n2;3\n", "<id><v> 1:<1><2,5> 2:<2><3>");
    refuse(trial, "1;2,5\n2;3,5\n", "line 1: the delimiter could be ',' or ';'; set delimiter");
}

static void leaves_out_the_footer(void **state)
{
    const struct trial trial = {.keys = {"id"}, .options.skip_footer = 2};

    (void)state;
    expect(trial, "id,v\n1,a\n2,b\n\nTotal,3\n\n(2 rows)\n\n", "<id><v> 2:<1><a> 3:<2><b>");
    expect(trial, "id,v\nTotal,0\n", "<id><v>");
}

static void checks_the_trailer(void **state)
{
    struct trial trial = {.keys = {"id"}, .options.trailer = "TRL,{rows}"};

    (void)state;
    expect(trial, "id,v\n1,a\n\nid,v\n2,b\nTRL,000002\n\n\x1A", "<id><v> 2:<1><a> 5:<2><b>");
    expect(trial, "id,v,w\n\"TRL\",\"0\",\n", "<id><v><w>");
    expect(trial, "id|v\n1|a\nTRL,   1   ", "<id><v> 2:<1><a>");
    refuse(trial, "id,v\n1,a\nTRL,2\n", "line 3: the trailer counts 2 rows, but the file has 1");
    refuse(trial, "id,v\n1,a\n",
           "line 2: the last line is \"1,a\", not the trailer \"TRL,{rows}\"");
    refuse(trial, "id,v\nTRL,0\n1,a\n", "not the trailer");
    refuse(trial, "id,v\nTRL,\n", "not the trailer");
    refuse(trial, "id,v\nTRL,18446744073709551616\n", "not the trailer");
    refuse(trial, "id,v\n", "the file ends without the trailer");
    refuse(trial, "\n", "the file ends without the trailer");

    trial.options.trailer = "9{rows}00";
    trial.options.skip_footer = 1;
    expect(trial, "id,v\n1,a\nTotal,1\n900100\n", "<id><v> 2:<1><a>");
}

static void says_where_each_record_lies(void **state)
{
    (void)state;
    expect((struct trial){.detailed = true}, BOM "id,v\r\n1,a\r\n\"2\n\",b\n\n3,c",
           "<id><v> 2:<1><a>[1,a]@14/2 3:<2\n><b>[\"2\n\",b]@21/4 "
           "6:<3><c>[3,c]unended@25/6 header 1, lines 6, skipped 0, unended");
    expect((struct trial){.detailed = true, .options.skip_footer = 1}, "id;v\n1;a\nend\n\n",
           "<id><v> 2:<1><a>[1;a]@9/2 header 1, lines 4, skipped 0");
}

static void continues_a_file_or_falls_back_on_its_header(void **state)
{
    struct slice names[] = {slice_of("id"), slice_of("v")};
    const struct dialect known = {.delimiter = ';', .names = names, .name_count = 2};
    struct trial trial = {.keys = {"id"}, .options.skip_lines = 1, .continues = &known};

    (void)state;
    trial.lines_before = 7;
    expect(trial, "1;a,b\nid;v\n2;b\n", "<id><v> 8:<1><a,b> 10:<2><b>");
    refuse(trial, "v;id\n", "line 8: \"v;id\" is a second header");
    refuse_bytes(trial, BYTES("\xFF\xFEx\0"), "the BOM of another encoding");
    refuse(trial, "\x1F\x8B", "gzip");

    trial = (struct trial){.keys = {"id"}, .fallback = &known};
    expect(trial, "1;a\n", "<id><v> 1:<1><a>");
    expect(trial, "w,id\na,1\n", "<w><id> 2:<a><1>");
    trial.options.skip_lines = 1;
    expect(trial, "1;a\n2;b\n", "<id><v> 1:<1><a> 2:<2><b>");
    expect(trial, "1;a\n", "<id><v> 1:<1><a>");
    expect(trial, "Sales\nid,w\n1,a\n", "<id><w> 3:<1><a>");
}

static int fail_to_read(void *context, void *into, size_t room, size_t *got)
{
    feed_read(context, into, room, got);
    return *got ? 0 : error_set(EBADMSG, "the writer died");
}

static void an_error_from_the_input_comes_back_as_it_is(void **state)
{
    struct trial_run run;
    struct read_request request =
        trial_request(&run, &keyed, slice_of("id,v\n1,a long value, cut"));
    const struct csv_record *record;

    (void)state;
    request.input.read = fail_to_read;
    assert_int_equal(csv_reader_new(&run.reader, &request), EBADMSG);
    assert_string_equal(error_message(), "the writer died");

    /* By the first rules no row is read until it is asked for. */
    request = trial_request(&run, &keyed, slice_of("id,v\n1,a long value, cut"));
    request.input.read = fail_to_read;
    request.uses_first_rules = true;
    assert_int_equal(csv_reader_new(&run.reader, &request), 0);
    assert_int_equal(csv_reader_next(run.reader, &record), EBADMSG);
    assert_string_equal(error_message(), "the writer died");
    csv_reader_destroy(run.reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_quotes_and_line_ends),
        cmocka_unit_test(a_stray_quote_costs_one_row_at_most),
        cmocka_unit_test(an_open_quote_fails_the_file),
        cmocka_unit_test(reads_escapes),
        cmocka_unit_test(detects_the_delimiter),
        cmocka_unit_test(drops_a_space_after_separators_as_the_header_does),
        cmocka_unit_test(finds_the_header_under_titles),
        cmocka_unit_test(takes_the_likeliest_line_when_the_key_is_missing),
        cmocka_unit_test(data_above_the_header_fails_the_file),
        cmocka_unit_test(checks_the_names),
        cmocka_unit_test(skips_what_is_not_data),
        cmocka_unit_test(skips_the_heads_of_joined_files),
        cmocka_unit_test(another_header_fails_the_file),
        cmocka_unit_test(a_value_may_spell_the_name_of_a_key),
        cmocka_unit_test(reads_files_without_a_header),
        cmocka_unit_test(leaves_out_the_footer),
        cmocka_unit_test(checks_the_trailer),
        cmocka_unit_test(says_where_each_record_lies),
        cmocka_unit_test(continues_a_file_or_falls_back_on_its_header),
        cmocka_unit_test(an_error_from_the_input_comes_back_as_it_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
