#include "format/csv/fields.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

/*
 * libcsv has no escapes. An escaped byte that it would treat as special is replaced by a
 * placeholder while it parses: a byte from 0xF8 up, which never occurs in UTF-8.
 */
enum {
    FIRST_STAND_IN = 0xF8,
    STAND_IN_COUNT = 5,
    LONG_DELIMITER = FIRST_STAND_IN + STAND_IN_COUNT, /* libcsv takes only one byte */
};

/* The state of the libcsv callbacks while one record is split. */
struct split {
    struct csv_fields *fields;
    const struct csv_syntax *syntax;
    char escapable[STAND_IN_COUNT];
    bool has_stand_ins;
};

static int is_never_space(unsigned char byte)
{
    (void)byte;
    return 0;
}

void csv_fields_init(struct csv_fields *fields)
{
    *fields = (struct csv_fields){0};
    csv_init(&fields->parser, 0);
    csv_set_space_func(&fields->parser, is_never_space);
    csv_set_realloc_func(&fields->parser, memory_resize);
    csv_set_free_func(&fields->parser, memory_free);
}

void csv_fields_release(struct csv_fields *fields)
{
    csv_free(&fields->parser);
    buffer_release(&fields->values);
    memory_free(fields->items);
    fields->items = NULL;
}

/* Room was made beforehand, so nothing here can fail or move an earlier value. */
static void take_field(void *bytes, size_t size, void *context)
{
    struct split *split = context;
    struct csv_fields *fields = split->fields;
    char *value = fields->values.data + fields->values.size;

    if (fields->count == CSV_FIELDS_MAX)
        return;
    buffer_add(&fields->values, bytes, size);
    for (size_t i = 0; split->has_stand_ins && i < size; i++) {
        if ((unsigned char)value[i] >= FIRST_STAND_IN)
            value[i] = split->escapable[(unsigned char)value[i] - FIRST_STAND_IN];
    }
    fields->items[fields->count++] = (struct slice){value, size};
}

static int feed(struct split *split, const char *bytes, size_t size)
{
    size_t used = csv_parse(&split->fields->parser, bytes, size, take_field, NULL, split);

    return used == size ? 0 : error_plain(ENOMEM);
}

/* Whether `rest`, which starts a field with the escape, has \N as the whole of that field. */
static bool is_null(const struct csv_syntax *syntax, struct slice rest)
{
    return rest.size >= 2 && rest.data[1] == 'N' &&
           (rest.size == 2 || csv_starts_with_delimiter(syntax, slice_after(rest, 2)));
}

/* Decodes C-style escapes, as in tab-separated PostgreSQL and MySQL dumps. 0 if it is not one. */
static char control_character(const struct csv_syntax *syntax, char letter)
{
    static const char letters[] = "bfnrtv";
    static const char controls[] = "\b\f\n\r\t\v";
    const char *found = syntax->escapes_controls ? strchr(letters, letter) : NULL;

    return (char)(found ? controls[found - letters] : 0);
}

/* An escape before an ordinary byte is kept as text, because Spark writes C:\temp unescaped. */
static char *write_escaped(struct split *split, char *at, char byte)
{
    char control = control_character(split->syntax, byte);
    const char *escapable = memchr(split->escapable, control ? control : byte, STAND_IN_COUNT);

    if (escapable) {
        split->has_stand_ins = true;
        *at++ = (char)(FIRST_STAND_IN + (escapable - split->escapable));
    } else if (control) {
        *at++ = control;
    } else {
        *at++ = split->syntax->escape;
        *at++ = byte;
    }
    return at;
}

/* Feeds a record with its padding, stray text and escapes taken out. */
static int feed_irregular(struct split *split, struct slice raw)
{
    struct csv_lexer lexer = {0};
    char chunk[1024];
    char *end = chunk;
    bool null = false;

    for (size_t i = 0; i < raw.size; i++) {
        bool starts_field = lexer.state == CSV_AT_FIELD || lexer.state == CSV_AFTER_SEPARATOR;
        enum csv_role role = csv_lexer_step(&lexer, split->syntax, slice_after(raw, i));

        if (role == CSV_ROLE_ESCAPE && i + 1 < raw.size)
            null = starts_field && is_null(split->syntax, slice_after(raw, i));
        else if (role == CSV_ROLE_ESCAPED)
            end = null ? end : write_escaped(split, end, raw.data[i]);
        else if (role == CSV_ROLE_SEPARATOR && split->syntax->rest_size)
            *end++ = (char)LONG_DELIMITER;
        else if (role != CSV_ROLE_PADDING && role != CSV_ROLE_STRAY &&
                 role != CSV_ROLE_DELIMITER_REST)
            *end++ = raw.data[i];

        if (chunk + sizeof chunk - end < 2) {
            if (feed(split, chunk, (size_t)(end - chunk)))
                return ENOMEM;
            end = chunk;
        }
    }
    return feed(split, chunk, (size_t)(end - chunk));
}

int csv_fields_split(struct csv_fields *fields, const struct csv_syntax *syntax,
                     const struct csv_frame *frame, struct slice raw)
{
    struct split split = {
        .fields = fields,
        .syntax = syntax,
        .escapable = {syntax->delimiter, syntax->quote, syntax->escape, '\r', '\n'},
    };
    size_t count = frame->separators < CSV_FIELDS_MAX ? frame->separators + 1 : CSV_FIELDS_MAX;

    fields->count = 0;
    fields->values.size = 0;
    if (memory_grow(&fields->items, &fields->capacity, count + CSV_FIELDS_SPARE,
                    sizeof *fields->items) ||
        !buffer_reserve(&fields->values, raw.size + 1))
        return ENOMEM;

    csv_set_delim(&fields->parser,
                  syntax->rest_size ? LONG_DELIMITER : (unsigned char)syntax->delimiter);
    csv_set_quote(&fields->parser, (unsigned char)syntax->quote);
    /* Left alone, libcsv would grow its buffer 128 bytes at a time. */
    csv_set_blk_size(&fields->parser, raw.size + 1);

    int error = frame->irregular ? feed_irregular(&split, raw) : feed(&split, raw.data, raw.size);
    if (!error)
        error = feed(&split, "\n", 1);
    /* A lone \N reaches libcsv as a blank line. */
    if (!error && fields->count == 0)
        fields->items[fields->count++] = (struct slice){"", 0};
    fields->values.data[fields->values.size] = '\0';
    return error;
}
