/* schema.sql as people write it: what each definition means, and the wording of each refusal. */
#include "schema_support.h"

static void clauses_mean_what_they_say(void **state)
{
    static const struct meaning cases[] = {
        {"PRIMARY KEY id", "key id"},
        {"\xEF\xBB\xBFprimary\r\nkey (a, \"b \"\"c\"\"\", `d`, [e f], 'g');",
         "key a|b \"c\"|d|e f|g"},
        {"CREATE TABLE t ()", ""},
        {"CREATE TABLE daily-orders.2026 PRIMARY KEY 1st", "key 1st"},
        {"CREATE TABLE (größe int,) -- why\n/* not */ # this", "columns größe bigint"},
        {"SEQUENCE BY at ASC, n; PRIMARY KEY id", "key id; sequence at|n"},
        {"PRIMARY KEY id SEQUENCE BY $COMMIT_TIME, $row_number PARTITIONED BY ($event_date)",
         "key id; sequence $commit_time|$row_number; partitioning $event_date"},
        {"FROM lake.raw.staged_orders", "from staged_orders"},
        {"FROM daily-orders-2", "from daily-orders-2"},
        {"FROM \"v1.2\"", "from v1.2"},
        {"MAP_COLUMNS_BY_NAME \"Net Total\" AS total, $File_Name AS a, $file_name AS b, \"$x\" AS "
         "c",
         "map Net Total>total|$file_name>a|$file_name>b|$x>c"},
        {"MAP_COLUMNS_BY_NAME (a AS b, b AS a) PRIMARY KEY a", "map a>b|b>a; key a"},
        {"CREATE TABLE t (id int PRIMARY KEY) PRIMARY KEY ID", "columns id bigint; key id"},
        {"CREATE TABLE t (id int, \"ID\" text) PRIMARY KEY ID",
         "columns id bigint|ID text; key ID"},
        {"CREATE TABLE t (key text PRIMARY KEY, index int, \"from\" date, sequence int, go int)",
         "columns key text|index bigint|from date|sequence bigint|go bigint; key key"},
    };

    (void)state;
    check_meanings(cases, COUNT_OF(cases));
}

static void delete_tests_are_told_apart(void **state)
{
    static const struct meaning cases[] = {
        {"DELETE WHEN c PRIMARY KEY k", "key k; delete c if true"},
        {"PRIMARY KEY k DELETE WHEN c = 1", "key k; delete c if true"},
        {"PRIMARY KEY k DELETE WHEN (c==True)", "key k; delete c if true"},
        {"PRIMARY KEY k DELETE WHEN c IS TRUE", "key k; delete c if true"},
        {"PRIMARY KEY k DELETE WHEN c = 0", "key k; delete c if false"},
        {"PRIMARY KEY k DELETE WHEN NOT c", "key k; delete c if false"},
        {"PRIMARY KEY k DELETE WHEN c IS NOT NULL", "key k; delete c if not null"},
        {"PRIMARY KEY k DELETE WHEN c = 'D'", "key k; delete c if one of; values D"},
        {"PRIMARY KEY k DELETE WHEN c='1'", "key k; delete c if one of; values 1"},
        {"PRIMARY KEY k DELETE WHEN c = 10", "key k; delete c if one of; values 10"},
        {"PRIMARY KEY k DELETE WHEN c IN ('d', 'it''s', -1)",
         "key k; delete c if one of; values d|it's|-1"},
    };

    (void)state;
    check_meanings(cases, COUNT_OF(cases));
}

static void clauses_take_a_columns_first_spelling(void **state)
{
    static const struct meaning cases[] = {
        {"PRIMARY KEY orderid SEQUENCE BY \"UPDATED AT\" DELETE WHEN GONE "
         "CREATE TABLE t (order_id text, updated_at date, gone bool, live int) "
         "WITH (soft_delete = 'Live', ignore_changes = 'Updated-At')",
         "columns order_id text|updated_at date|gone boolean|live bigint; key order_id; "
         "sequence updated_at; delete gone if true; ignore updated_at; soft_delete live"},
        {"CREATE TABLE t (Total int) MAP_COLUMNS_BY_NAME a AS total, b AS Id PRIMARY KEY ID",
         "columns Total bigint; map a>Total|b>Id; key Id"},
        {"PRIMARY KEY Day, id PARTITIONED BY day", "key Day|id; partitioning Day"},
    };

    (void)state;
    check_meanings(cases, COUNT_OF(cases));
}

static void defaults_are_stored_or_named(void **state)
{
    static const struct meaning cases[] = {
        {"CREATE TABLE t (a int DEFAULT 007 NOT NULL, b decimal(4,2) DEFAULT -1.5, c int DEFAULT "
         "+1)",
         "columns a bigint not null = 7|b decimal(4,2) = -1.50|c bigint = 1"},
        {"CREATE TABLE t (a bool DEFAULT 1, b int DEFAULT TRUE, c text DEFAULT 5, d real DEFAULT "
         ".5)",
         "columns a boolean = true|b bigint = 1|c text = 5|d double = 0.5"},
        {"CREATE TABLE t (a text DEFAULT ' it''s', b text DEFAULT '', c int DEFAULT NULL)",
         "columns a text =  it's|b text|c bigint"},
        {"CREATE TABLE t (a date DEFAULT DATE '2026-3-5', b int DEFAULT ((0)), c text DEFAULT "
         "N'x')",
         "columns a date = 2026-03-05|b bigint = 0|c text = x"},
        {"CREATE TABLE t (a decimal DEFAULT 1.234, b decimal DEFAULT '1,5') "
         "WITH (decimal_mark = ',')",
         "columns a decimal = 1.234|b decimal = 1.5; decimal_mark ,"},
        {"CREATE TABLE t (a int DEFAULT 1 + 2 NOT NULL, b text DEFAULT 'a' || 'b')",
         "columns a bigint not null|b text; not enforced: a DEFAULT 1 + 2, b DEFAULT 'a' || 'b'"},
        {"CREATE TABLE t (a date DEFAULT CURRENT_DATE PRIMARY KEY, b date DEFAULT '0000-00-00')",
         "columns a date|b date; key a; not enforced: a DEFAULT CURRENT_DATE, b DEFAULT "
         "'0000-00-00'"},
    };

    (void)state;
    check_meanings(cases, COUNT_OF(cases));
}

static void every_option_is_read(void **state)
{
    static const struct meaning cases[] = {
        {"PRIMARY KEY k WITH (LOAD = 'Snapshot', max_delete_percent = 0.1, max_reject_percent = "
         "100)",
         "key k; snapshot; max_delete 0.1; max_reject 100"},
        {"WITH (load = upsert, new_columns = 'ignore',) WITH (empty_key_parts = 'allow')",
         "new_columns ignore; empty_key_parts"},
        {"WITH (new_columns = 'fail', ignore_changes = '')", "new_columns fail; ignore"},
        {"WITH (ignore_changes = 'a, b', files = '*.dat, x*', null = 'NA,n/a, -')",
         "ignore a|b; files *.dat|x*; null NA|n/a|-"},
        {"WITH (header = false, delimiter = '\\t', quote = '''', escape = '\\')",
         "no header; delimiter 9; quote 39; escape 92"},
        {"WITH (delimiter = '\\x01', quote = '', escape = '\\\\')",
         "delimiter 1; quote 0; escape 92"},
        {"WITH (delimiter = E'\\t', escape = '\"')", "delimiter 9"},
        {"CREATE TABLE `t` () ENGINE=InnoDB WITH (escape = '\\')", "escape 92"},
        {"WITH (encoding = 'windows-1252', skip_lines = 2, skip_footer = '1')",
         "encoding windows-1252; skip_lines 2; skip_footer 1"},
        {"WITH (trailer = 'TRL,{rows}', done_marker = '.ok', short_rows = 'pad', trim = true)",
         "trailer TRL,{rows}; done_marker .ok; pad; trim"},
        {"WITH (date_order = 'mdy', decimal_mark = '.', retain_days = 0)",
         "date_order mdy; decimal_mark .; retain_days 0"},
        {"WITH (soft_delete = none, trailer = NONE, null = none, date_order = none, escape = none)",
         ""},
        {"WITH (null = 'None')", "null None"},
        {"WITH (date_order = 'DMY', retain_days = 30)", "date_order dmy; retain_days 30"},
    };

    (void)state;
    check_meanings(cases, COUNT_OF(cases));
}

static void guards_have_their_defaults(void **state)
{
    struct schema *schema = NULL;

    (void)state;
    assert_int_equal(schema_parse(&schema, slice_of("PRIMARY KEY id")), 0);
    assert_true(schema->max_delete.percent == 20 && schema->max_reject.percent == 5);
    schema_destroy(schema);
}

static void bad_syntax_is_refused_with_its_place(void **state)
{
    static const struct refusal cases[] = {
        {"", "line 1, column 1: the definition is empty; write one like PRIMARY KEY id"},
        {"-- later\nSET a = 1;", "line 1, column 1: the definition is empty"},
        {"PRIMARY KEY", "line 1, column 12: expected a column's name, but the text ends"},
        {"PRIMARY KEY SEQUENCE BY a", "column 13: expected a column's name, found \"SEQUENCE\""},
        {"PRIMRY KEY id", "found \"PRIMRY\"; did you mean PRIMARY KEY?"},
        {"CREATE TABLE t (a int)\r\n  SEQUENCE a", "line 2, column 3: expected CREATE TABLE, "},
        {"CREATE TABLE t (a int) PARTITION BY a", "did you mean PARTITIONED BY?"},
        {"CREATE TABEL t ()", "did you mean TABLE?"},
        {"PRIMARY KEY größe order", "line 1, column 19: "},
        {"PRIMARY KEY Order ID", "one with spaces needs quotes"},
        {"id,name\n1,a", "found \"id\"; a definition is like PRIMARY KEY id"},
        {"PRIMARY KEY order-id", "column 18: a name that has \"-\" in it needs quotes"},
        {"PRIMARY KEY \"\"", "a name cannot be empty"},
        {"PRIMARY KEY \"a", "column 13: this quoted name is never closed"},
        {"PRIMARY KEY a /* b", "column 15: this comment is never closed"},
        {"PRIMARY KEY caf\xE9", "\"caf\\xe9\" is not UTF-8"},
        {"PRIMARY KEY a \x1B[2J", "found \"\\x1b\""},
        {"WITH (load = 'snapshot)", "column 14: this string is never closed"},
        {"WITH (load = \xE2\x80\x98snapshot\xE2\x80\x99)", "curled quote"},
        {"CREATE TABLE t (a int b text)", "column 23: expected a comma, a closing bracket or a"},
        {"CREATE TABLE t (a int DEFAULT 1 b text)", "column 33: expected a comma"},
        {"CREATE TABLE t (a int DEFAULT now() b text)", "column 37: expected a comma"},
        {"CREATE TABLE t (a int DEFAULT)", "expected a value"},
        {"CREATE TABLE t (a int NOTNULL)", "found \"NOTNULL\""},
        {"CREATE TABLE t (a int", "expected a comma, or ) to close the column list"},
        {"CREATE TABLE t (a int CHECK (a > 0", "column 29: this bracket is never closed"},
        {"CREATE TABLE t (a int, SEQUENCE BY a)", "cannot stand inside the column list"},
        {"CREATE TABLE t (a int, b int PRIMARY KEY (a))", "a comma is missing before PRIMARY KEY"},
        {"CREATE TABLE t (a intger)", "column 19: unknown type \"intger\"; did you mean integer?"},
        {"CREATE TABLE t (a decimal(2,5))", "scale cannot exceed its precision"},
        {"CREATE TABLE t (a decimal(1001))", "precision must be from 1 to 1000"},
        {"CREATE TABLE t (a decimal(x))", "write it like decimal(10,2)"},
        {"CREATE TABLE t AS SELECT 1", "cannot be made from a query"},
        {"CREATE TABLE a (); CREATE TABLE b ()", "column 20: this is a second CREATE TABLE"},
        {"CREATE TABLE a (); INSERT INTO a VALUES (1)", "a definition holds no rows"},
        {"CREATE TABLE a (); ALTER TABLE b ADD PRIMARY KEY (x)",
         "this alters b, but the table is a"},
        {"CREATE TABLE a (x int); ALTER TABLE a DROP COLUMN x", "is not carried out"},
        {"PRIMARY KEY a; DROP COLUMN x", "to the control file"},
        {"PRIMARY KEY a SEQUENCE BY b DESC", "the highest sequence always wins"},
        {"PRIMARY KEY a SEQUENCE BY b SEQUENCE BY c", "column 29: SEQUENCE BY is given twice"},
        {"PRIMARY KEY a DELETE WHEN op = D", "a value in single quotes like 'D'"},
        {"PRIMARY KEY a DELETE WHEN op = ''", "an empty value cannot mark a delete"},
        {"MAP_COLUMNS_BY_NAME a b", "expected AS"},
        {"FROM '../other'", "is not a table's name"},
    };

    (void)state;
    check_refusals(cases, COUNT_OF(cases));
}

static void bad_options_are_refused(void **state)
{
    static const struct refusal cases[] = {
        {"WITH load = 'snapshot'", "options in brackets"},
        {"WITH (delimeter = ';')",
         "column 7: unknown option \"delimeter\"; did you mean delimiter?"},
        {"WITH (sep = ';')", "did you mean delimiter?"},
        {"PRIMARY KEY a; SET load = 'snapshot'", "write WITH (load = ...)"},
        {"CREATE TABLE t (); ALTER TABLE t SET (trim = true)", "write WITH (trim = ...)"},
        {"WITH (colour = 1)", "the options are load, snapshot_by, "},
        {"WITH (trim = true, TRIM = true)", "column 20: trim is given twice"},
        {"WITH (trim = true header = true)", "expected a comma"},
        {"WITH (trim)", "expected ="},
        {"WITH (trim = maybe)", "trim cannot be 'maybe'; it takes true or false"},
        {"WITH (load = 'full')",
         "column 14: load cannot be 'full'; it takes 'upsert', 'snapshot' or 'partial'"},
        {"WITH (max_reject_percent = 100.5)", "a number from 0 to 100"},
        {"WITH (max_reject_percent = '')", "a number from 0 to 100"},
        {"WITH (max_delete_percent = -1)", "a number from 0 up"},
        {"WITH (skip_lines = 1.5)", "a whole number"},
        {"WITH (retain_days = 99999999999)", "a whole number of days"},
        {"WITH (delimiter = '|||||||||')", "at most 8 bytes"},
        {"WITH (delimiter = 'comma')", "the characters themselves"},
        {"WITH (delimiter = 'a')", "one ASCII character"},
        {"WITH (delimiter = '')", "one ASCII character"},
        {"WITH (delimiter = '\"')", "the delimiter is also the quote"},
        {"WITH (delimiter = '|', escape = '|')", "the delimiter is also the escape"},
        {"WITH (encoding = 'klingon')", "iconv -l"},
        {"WITH (encoding = 'utf-8//IGNORE')", "iconv -l"},
        {"WITH (files = '')", "patterns for a file's name"},
        {"WITH (files = 'in/*.csv')", "with no directory"},
        {"WITH (trailer = 'TRL,{count}')", "{rows}"},
        {"WITH (done_marker = '.CSV')", "would be a data file"},
        {"WITH (date_order = 'ymd')", "'dmy' or 'mdy'"},
    };

    (void)state;
    check_refusals(cases, COUNT_OF(cases));
}

static void contradictions_are_refused(void **state)
{
    static const struct refusal cases[] = {
        {"CREATE TABLE t (a int,\n A text)", "line 2, column 2: the column A is declared twice"},
        {"CREATE TABLE t (a int PRIMARY KEY, b int PRIMARY KEY)",
         "already has another PRIMARY KEY"},
        {"CREATE TABLE t (a int DEFAULT 'y')", "column 31: the default of a does not fit its type"},
        {"CREATE TABLE t (a decimal(3,1) DEFAULT 1.25)", "nothing is rounded"},
        {"CREATE TABLE t ($row_number int)", "cannot be declared"},
        {"CREATE TABLE t (a_b int, ab int) PRIMARY KEY AB", "could be any of several columns"},
        {"CREATE TABLE t (id, n) PRIMARY KEY id SEQUENCE BY n", "n is listed with no type"},
        {"CREATE TABLE t (n int) MAP_COLUMNS_BY_NAME $file_name AS n", "cannot hold $file_name"},
        {"PRIMARY KEY a, A", "column 16: PRIMARY KEY names a twice"},
        {"PRIMARY KEY $row_number", "$row_number comes from the delivery and not from the row"},
        {"PRIMARY KEY f MAP_COLUMNS_BY_NAME $file_name AS f", "so it cannot be a key"},
        {"PRIMARY KEY a SEQUENCE BY $now", "unknown system column $now"},
        {"PRIMARY KEY a DELETE WHEN a", "a is in PRIMARY KEY, so it cannot also be the delete"},
        {"PRIMARY KEY a SEQUENCE BY b DELETE WHEN b IS NOT NULL", "b is in SEQUENCE BY"},
        {"PRIMARY KEY a PARTITIONED BY b DELETE WHEN b", "b is in PARTITIONED BY"},
        {"PRIMARY KEY a DELETE WHEN $file_name = 'x'", "cannot be the delete column"},
        {"SEQUENCE BY a", "column 13: SEQUENCE BY needs a key"},
        {"DELETE WHEN a", "DELETE WHEN needs a key"},
        {"WITH (load = 'snapshot')", "column 7: load = 'snapshot' needs a key"},
        {"WITH (soft_delete = 'live')", "soft_delete needs a key"},
        {"PRIMARY KEY a WITH (soft_delete = 'a')", "cannot also be the soft_delete column"},
        {"PRIMARY KEY a DELETE WHEN b WITH (soft_delete = 'b')", "b is the delete column"},
        {"CREATE TABLE t (b date) PRIMARY KEY a WITH (soft_delete = b)", "its type cannot hold"},
        {"MAP_COLUMNS_BY_NAME a AS x, b AS X", "two columns are mapped to x"},
        {"MAP_COLUMNS_BY_NAME a AS x, a AS y", "a is mapped twice"},
        {"MAP_COLUMNS_BY_NAME a AS $file_name", "nothing can be mapped to $file_name"},
        {"PRIMARY KEY no MAP_COLUMNS_BY_NAME no AS id", "no is mapped to another name; write id"},
    };

    (void)state;
    check_refusals(cases, COUNT_OF(cases));
}

/* Parses `start`, then `count` numbered items, then `end`. */
static int parse_list(const char *start, const char *item_end, size_t count, const char *end,
                      struct schema **schema)
{
    struct buffer sql = {0};

    buffer_add_string(&sql, start);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&sql, "%sc%zu%s", i ? "," : "", i, item_end);
    buffer_add_string(&sql, end);

    int status = schema_parse(schema, buffer_slice(&sql));

    buffer_release(&sql);
    return status;
}

static void limits_are_exact(void **state)
{
    struct schema *schema = NULL;
    struct buffer sql = {0};

    (void)state;
    assert_int_equal(parse_list("CREATE TABLE t (", " char(9)", COLUMNS_MAX, ")", &schema), 0);
    assert_in_range(strlen(schema->unenforced), 1, 1000);
    assert_true(slice_ends_with(slice_of(schema->unenforced), " more"));
    schema_destroy(schema);
    assert_int_equal(parse_list("CREATE TABLE t (", "", COLUMNS_MAX + 1, ")", &schema), EBADMSG);
    assert_non_null(strstr(error_message(), "at most 4096 columns"));

    assert_int_equal(parse_list("PRIMARY KEY ", "", SCHEMA_KEY_COLUMNS_MAX, "", &schema), 0);
    schema_destroy(schema);
    assert_int_equal(parse_list("PRIMARY KEY ", "", SCHEMA_KEY_COLUMNS_MAX + 1, "", &schema),
                     EBADMSG);

    buffer_add_string(&sql, "PRIMARY KEY id");
    buffer_add_repeated(&sql, ' ', SCHEMA_SIZE_MAX - sql.size);
    assert_int_equal(schema_parse(&schema, buffer_slice(&sql)), 0);
    schema_destroy(schema);
    buffer_add_char(&sql, ' ');
    assert_int_equal(schema_parse(&schema, buffer_slice(&sql)), EBADMSG);
    assert_non_null(strstr(error_message(), "over 1 MiB"));
    buffer_release(&sql);

    buffer_printf(&sql, "PRIMARY KEY n%01024d", 0);
    assert_int_equal(schema_parse(&schema, buffer_slice(&sql)), EBADMSG);
    assert_non_null(strstr(error_message(), "at most 1024 bytes"));
    buffer_release(&sql);

    assert_int_equal(schema_parse(&schema, (struct slice){"P\0R\0", 4}), EBADMSG);
    assert_non_null(strstr(error_message(), "line 1, column 2: the definition has a NUL byte"));
}

static void data_files_are_known_by_name(void **state)
{
    struct schema *schema = NULL;

    (void)state;
    assert_true(schema_is_data_name(NULL, "a.csv") && schema_is_data_name(NULL, "A.TSV.Gz") &&
                schema_is_data_name(NULL, "a.b.csv.zst"));
    assert_false(schema_is_data_name(NULL, "a.gz") || schema_is_data_name(NULL, "a.csv.part") ||
                 schema_is_data_name(NULL, ".a.csv") || schema_is_data_name(NULL, "_a.csv"));
    assert_int_equal(
        schema_parse(&schema, slice_of("WITH (files = 'ORD*,*.dat', done_marker = '.ok')")), 0);
    assert_true(schema_is_data_name(schema, "ord1") && schema_is_data_name(schema, "a.DAT"));
    assert_false(schema_is_data_name(schema, "a.csv") || schema_is_data_name(schema, "ORD1.ok"));
    schema_destroy(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clauses_mean_what_they_say),
        cmocka_unit_test(delete_tests_are_told_apart),
        cmocka_unit_test(clauses_take_a_columns_first_spelling),
        cmocka_unit_test(defaults_are_stored_or_named),
        cmocka_unit_test(every_option_is_read),
        cmocka_unit_test(guards_have_their_defaults),
        cmocka_unit_test(bad_syntax_is_refused_with_its_place),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(data_files_are_known_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
