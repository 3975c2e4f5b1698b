/* Checks tables of definitions. Each is also parsed with each of its allocations failing in turn.
 */
#ifndef TESTS_SCHEMA_SUPPORT_H
#define TESTS_SCHEMA_SUPPORT_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/memory.h"
#include "schema/parse.h"

struct meaning {
    const char *sql;
    const char *description; /* of all that differs from the defaults */
};

struct refusal {
    const char *sql;
    const char *says;
};

static inline void start_item(struct buffer *out, const char *label)
{
    buffer_printf(out, "%s%s", out->size ? "; " : "", label);
}

static inline void describe_flag(struct buffer *out, const char *label, bool is_set)
{
    if (is_set)
        start_item(out, label);
}

static inline void describe_string(struct buffer *out, const char *label, const char *string)
{
    if (string && *string) {
        start_item(out, label);
        buffer_printf(out, " %s", string);
    }
}

static inline void describe_number(struct buffer *out, const char *label, bool is_set,
                                   double number)
{
    if (is_set) {
        start_item(out, label);
        buffer_printf(out, " %g", number);
    }
}

static inline void describe_list(struct buffer *out, const char *label, struct name_list list)
{
    describe_flag(out, label, list.count);
    for (size_t i = 0; i < list.count; i++)
        buffer_printf(out, "%c%s", i ? '|' : ' ', list.items[i]);
}

static inline void describe_clauses(struct buffer *out, const struct schema *schema)
{
    static const char *const tests[] = {"", " if true", " if false", " if one of", " if not null"};

    describe_flag(out, "columns", schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct declared_column *column = &schema->columns[i];

        buffer_printf(out, "%c%s ", i ? '|' : ' ', column->name);
        type_add_name(out, column->type);
        buffer_add_string(out, column->not_null ? " not null" : "");
        if (column->default_value)
            buffer_printf(out, " = %s", column->default_value);
    }
    describe_flag(out, "map", schema->mapping_count);
    for (size_t i = 0; i < schema->mapping_count; i++)
        buffer_printf(out, "%c%s>%s", i ? '|' : ' ', schema->mappings[i].source,
                      schema->mappings[i].target);
    describe_list(out, "key", schema->key);
    describe_list(out, "sequence", schema->sequence);
    describe_list(out, "partitioning", schema->partitioning);
    describe_string(out, "from", schema->from);
    describe_string(out, "delete", schema->delete_column);
    buffer_add_string(out, tests[schema->delete_test]);
    describe_list(out, "values", schema->delete_values);
}

static inline void describe_options(struct buffer *out, const struct schema *schema)
{
    const struct read_options *csv = &schema->reading;

    describe_flag(out, "snapshot", schema->snapshot);
    describe_number(out, "max_delete", schema->max_delete.is_set, schema->max_delete.percent);
    describe_number(out, "max_reject", schema->max_reject.is_set, schema->max_reject.percent);
    describe_flag(out, "new_columns ignore", schema->new_columns == NEW_COLUMNS_IGNORE);
    describe_flag(out, "new_columns fail", schema->new_columns == NEW_COLUMNS_FAIL);
    describe_flag(out, "ignore", schema->has_ignore_changes && !schema->ignore_changes.count);
    describe_list(out, "ignore", schema->ignore_changes);
    describe_string(out, "soft_delete", schema->soft_delete);
    describe_flag(out, "empty_key_parts", schema->allow_empty_key_parts);
    describe_list(out, "files", schema->files);
    describe_list(out, "null", schema->null_words);
    describe_flag(out, "no header", !csv->header);
    describe_number(out, "delimiter", csv->delimiter, csv->delimiter);
    describe_number(out, "quote", csv->quote != '"', csv->quote);
    describe_number(out, "escape", csv->escape, csv->escape);
    describe_string(out, "encoding", csv->encoding);
    describe_number(out, "skip_lines", csv->skip_lines, (double)csv->skip_lines);
    describe_number(out, "skip_footer", csv->skip_footer, (double)csv->skip_footer);
    describe_string(out, "trailer", csv->trailer);
    describe_string(out, "done_marker", schema->done_marker);
    describe_flag(out, "pad", schema->reading.pads_short_rows);
    describe_flag(out, "trim", schema->trim);
    describe_flag(out, "date_order dmy", schema->values.date_order == DATE_ORDER_DMY);
    describe_flag(out, "date_order mdy", schema->values.date_order == DATE_ORDER_MDY);
    describe_string(out, "decimal_mark", (char[]){schema->values.decimal_mark, '\0'});
    describe_number(out, "retain_days", schema->expires, (double)schema->retain_days);
    describe_flag(out, schema->unenforced, schema->unenforced);
}

static long allocations_left;

static inline bool allocation_fails(void)
{
    return allocations_left-- == 0;
}

/* Returns the outcome of the first run in which no allocation failed. */
static inline int parse_under_faults(struct schema **schema, const char *sql)
{
    for (long good = 0;; good++) {
        allocations_left = good;
        memory_set_fault(allocation_fails);

        int status = schema_parse(schema, slice_of(sql));

        memory_set_fault(NULL);
        if (allocations_left >= 0)
            return status;
        assert_null(*schema);
        /* A fault in the text may have been found first. */
        assert_true(status == ENOMEM || status == EBADMSG);
        assert_true(slice_starts_with(slice_of(error_message()),
                                      status == ENOMEM ? "out of memory" : "line "));
    }
}

static inline void check_meanings(const struct meaning *cases, size_t count)
{
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        struct schema *schema = NULL;
        struct buffer found = {0};

        if (parse_under_faults(&schema, cases[i].sql) == 0) {
            describe_clauses(&found, schema);
            describe_options(&found, schema);
        } else {
            buffer_add_string(&found, error_message());
        }
        if (strcmp(buffer_string(&found), cases[i].description) != 0) {
            print_error("%.200s\n  gave: %.900s\n", cases[i].sql, buffer_string(&found));
            wrong++;
        }
        buffer_release(&found);
        schema_destroy(schema);
    }
    assert_int_equal(wrong, 0);
}

static inline void check_refusals(const struct refusal *cases, size_t count)
{
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        struct schema *schema = NULL;
        int status = parse_under_faults(&schema, cases[i].sql);

        if (status != EBADMSG || !strstr(error_message(), cases[i].says)) {
            print_error("%s\n  gave: %s\n", cases[i].sql, status ? error_message() : "no refusal");
            wrong++;
        }
        schema_destroy(schema);
    }
    assert_int_equal(wrong, 0);
}

#endif
