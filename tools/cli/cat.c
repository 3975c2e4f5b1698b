#include <errno.h>

#include "base/memory.h"
#include "command.h"
#include "format/csv/writer.h"
#include "records.h"

enum {
    OPTION_EXCEL
};

enum {
    PIECE_SIZE = 1 << 20
};

static int print(struct slice text)
{
    if (text.size > 0 && fwrite(text.data, text.size, 1, stdout) != 1)
        return error_system("cannot write to standard output");
    return 0;
}

static int print_file(struct client *client, const char *table, const char *path)
{
    struct client_file file;
    int code = client_open_file(client, table, path, CLIENT_READ, &file);

    if (code)
        return code;

    char *piece = memory_new(PIECE_SIZE);
    code = piece ? 0 : ENOMEM;
    for (uint64_t offset = 0; !code && offset < file.size; offset += PIECE_SIZE) {
        size_t size = min(file.size - offset, PIECE_SIZE);

        code = client_read(&file, piece, size, offset);
        if (!code)
            code = print((struct slice){piece, size});
    }
    memory_free(piece);
    client_finish(&file);
    return code;
}

/* Digits with at most one point among them. */
static bool is_unsigned_number(struct slice text)
{
    size_t digits = 0;
    size_t points = 0;

    for (size_t i = 0; i < text.size; i++) {
        digits += char_is_digit(text.data[i]);
        points += text.data[i] == '.';
    }
    return digits > 0 && points <= 1 && digits + points == text.size;
}

/* Some spreadsheets trim a cell before they look at it. A negative number is left a number. */
static bool looks_like_formula(struct slice value)
{
    while (value.size > 0 && value.data[0] == ' ')
        value = slice_after(value, 1);
    if (value.size == 0)
        return false;
    if (value.data[0] == '-')
        return !is_unsigned_number(slice_after(value, 1));
    return value.data[0] != '\0' && strchr("=+@\t\r\n", value.data[0]);
}

static void add_record_for_excel(struct buffer *out, struct slice record)
{
    bool ends_empty = slice_ends_with(record, ",");

    while (record.size > 0) {
        struct slice field = csv_take_field(&record);
        size_t quote = slice_starts_with(field, "\"");

        buffer_add(out, field.data, quote);
        if (looks_like_formula(slice_after(field, quote)))
            buffer_add_char(out, '\'');
        buffer_add_slice(out, slice_after(field, quote));
        if (record.size > 0 || ends_empty)
            buffer_add_char(out, ',');
    }
    buffer_add_char(out, '\n');
}

static int print_for_excel(struct client *client, const char *table, const char *view)
{
    struct records records;
    struct buffer out = {0};
    int code = records_open(&records, client, table, view);

    buffer_add_string(&out, "\xEF\xBB\xBF");
    if (records.header.size > 0)
        add_record_for_excel(&out, buffer_slice(&records.header));
    while (!code) {
        code = buffer_status(&out);
        if (!code)
            code = print(buffer_slice(&out));
        if (code || !records_remain(&records))
            break;
        out.size = 0;
        code = records_read_first(&records);
        if (!code)
            add_record_for_excel(&out, records.record);
    }
    buffer_release(&out);
    return records_close(&records, code);
}

/* Delivered files may be in any dialect, so their cells cannot be told apart here. */
static bool is_csv_view(struct slice path)
{
    return slice_ends_with(path, ".csv") && !slice_starts_with(path, "staging/") &&
           !slice_starts_with(path, "review/");
}

static enum exit_status run(const struct invocation *invocation)
{
    char *table = invocation->operands[1];
    char *path = strchr(table, '/');
    bool for_excel = invocation->options[OPTION_EXCEL] != NULL;
    struct client client;

    if (!path || path == table || !path[1]) {
        error_format("cat: \"%s\" is not TABLE/VIEW, like orders/current.csv", table);
        return complain(EXIT_USAGE);
    }
    *path++ = '\0';
    if (for_excel && !is_csv_view(slice_of(path))) {
        error_format("cat: --excel is for CSV views, and %s is not one", path);
        return complain(EXIT_USAGE);
    }

    int code = client_open(&client, invocation->operands[0], CLIENT_READ);
    if (!code)
        code = client_find_table(&client, table);
    if (!code)
        code = for_excel ? print_for_excel(&client, table, path) : print_file(&client, table, path);

    enum exit_status status = conclude(code);
    client_close(&client);
    return status;
}

const struct verb cat_verb = {
    .name = "cat",
    .operands = {"STORE", "TABLE/VIEW"},
    .summary = "print a view, mounted or not",
    .details = "Prints a view or a file of a table, such as current.csv, audit.csv, schema.sql\n"
               "or batches/7/plan.csv. The store need not be mounted, and FUSE is not needed.",
    .example = "upsertfs cat ~/store customers/current.csv --excel > customers.csv",
    .options = {[OPTION_EXCEL] = {.name = "excel",
                                  .help =
                                      "add a BOM, and a ' before cells that look like formulas"}},
    .run = run,
};
