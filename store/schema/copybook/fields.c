#include "schema/copybook/fields.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "schema/copybook/entry.h"
#include "schema/copybook/picture.h"
#include "schema/option.h"

enum {
    BINARY_DIGITS_MAX = 18,
    PASSED_OVER_SIZE_MAX = 200, /* of the list of names in a batch's message */
};

/* An entry in its tree. The items are in the copybook's order, so a group's follow it. */
struct item {
    struct cobol_entry entry; /* with the clauses of its groups */
    struct item *parent;
    struct item *end;         /* of the items that it contains */
    struct fixed_field field; /* `size` is that of one occurrence */
    bool is_redefinition;     /* it, or a group of it, redefines */
    bool has_columns;
    unsigned qualifiers; /* how many of its groups' names go before its own */
};

struct copybook {
    struct parser *parser;
    bool is_mainframe;
    struct item *items; /* the first is a group of the whole record */
    size_t count;
    struct buffer name;
    struct buffer subscripts; /* like "_2_1", for the occurrence that is being placed */
};

static bool is_column(const struct item *item)
{
    return item->has_columns && item->end == item + 1;
}

static void nest(struct copybook *copybook, const struct cobol_entry *entries)
{
    for (struct item *item = copybook->items + 1; item < copybook->items + copybook->count;
         item++) {
        struct cobol_entry *entry = &item->entry;

        *entry = *entries++;
        item->parent = item - 1;
        while (item->parent->parent && item->parent->entry.level >= entry->level)
            item->parent = item->parent->parent;
        for (struct item *group = item; group; group = group->parent)
            group->end = item + 1;

        const struct cobol_entry *above = &item->parent->entry;
        item->is_redefinition = entry->redefines || item->parent->is_redefinition;
        entry->storage = entry->storage ? entry->storage : above->storage;
        if (!entry->has_sign_clause) {
            entry->sign_leads = above->sign_leads;
            entry->sign_is_separate = above->sign_is_separate;
        }
        if (above->picture.size)
            parser_refuse(copybook->parser, entry->origin,
                          "the item above has a picture, so it cannot contain this one; correct "
                          "the level number");
        if (entry->level == 1 && item != copybook->items + 1 && !entry->redefines)
            parser_refuse(
                copybook->parser, entry->origin,
                "this is a second record, and a table has one layout; keep the one that its "
                "rows have, and pass over others with skip_lines, skip_footer or trailer");
    }
}

/* Changes a field that describes the item in USAGE DISPLAY to what its clauses make it. */
static const char *apply_clauses(struct fixed_field *field, const struct cobol_entry *entry,
                                 bool is_mainframe)
{
    if (entry->storage <= STORAGE_DISPLAY) {
        field->sign_leads = field->usage == USAGE_ZONED && field->is_signed && entry->sign_leads;
        field->sign_is_separate =
            field->usage == USAGE_ZONED && field->is_signed && entry->sign_is_separate;
        field->size += field->sign_is_separate;
        return NULL;
    }
    if (field->usage != USAGE_ZONED)
        return "cannot be packed or binary; such an item's has only S, 9, V and P";
    if (entry->storage == STORAGE_PACKED) {
        field->usage = USAGE_PACKED;
        field->size = field->digits / 2 + 1;
        return NULL;
    }
    field->usage = USAGE_BINARY;
    field->size = field->digits <= 4 ? 2 : field->digits <= 9 ? 4 : 8;
    if (entry->storage == STORAGE_NATIVE && !is_mainframe)
        return "is COMP-5, whose byte order depends on the machine that wrote it; if that is "
               "big-endian, write COMP";
    return field->digits > BINARY_DIGITS_MAX
               ? "has more than the 18 digits that a binary item can have"
               : NULL;
}

static void note_passed_over(struct parser *parser, const struct cobol_entry *entry)
{
    struct buffer *list = &parser->passed_over;

    if (list->size < PASSED_OVER_SIZE_MAX)
        buffer_printf(list, "%s%s COMP-%d", list->size ? ", " : "",
                      slice_escape(entry->name).string, entry->storage == STORAGE_FLOAT ? 1 : 2);
    else if (!slice_ends_with(buffer_slice(list), " and more"))
        buffer_add_string(list, " and more");
}

static void describe_elementary(struct copybook *copybook, struct item *item)
{
    struct parser *parser = copybook->parser;
    const struct read_options *reading = &parser->schema->reading;
    const struct cobol_entry *entry = &item->entry;
    const bool is_wanted = entry->name.size && !item->is_redefinition;
    struct buffer *mask = &copybook->name;

    if (entry->storage >= STORAGE_FLOAT) {
        item->field.size = entry->storage == STORAGE_FLOAT ? 4 : 8;
        if (is_wanted)
            note_passed_over(parser, entry);
    } else if (!entry->picture.size) {
        parser_refuse(parser, entry->origin,
                      "this item has no picture, and contains no items; add its PIC");
    } else {
        mask->size = 0;
        const char *cause =
            picture_read(entry->picture, parser->schema->values.decimal_mark == ',' ? ',' : '.',
                         &item->field, mask);
        cause = cause ? cause
                      : apply_clauses(&item->field, entry, copybook->is_mainframe || !is_wanted);
        if (cause)
            parser_refuse(parser, entry->picture.data, "the picture %s %s",
                          slice_escape(entry->picture).string, cause);
        if (item->field.usage == USAGE_EDITED && parser_check(parser, buffer_status(mask)))
            item->field.picture = parser_keep(parser, buffer_slice(mask), entry->origin);
        item->has_columns = is_wanted;
    }
    /* The reader knows only where the columns are, and so could take these bytes for a line end. */
    if (!item->has_columns && entry->storage > STORAGE_DISPLAY && !reading->record_length &&
        !reading->has_descriptor_words)
        parser_refuse(
            parser, entry->origin,
            "this item is not read, and its bytes may look like a line end; set record_length, "
            "counting any line end after each record");
}

static uint64_t total_size(const struct item *item)
{
    return (uint64_t)item->field.size * max(item->entry.occurs, 1);
}

/* Its items must have been described. */
static void describe_group(struct parser *parser, struct item *group)
{
    uint64_t size = 0;
    uint64_t redefined_size = 0;

    for (const struct item *item = group + 1; item < group->end && !parser->status;
         item = item->end) {
        if (!item->entry.redefines)
            size += redefined_size = total_size(item);
        else if (total_size(item) > redefined_size && item->entry.level > 1)
            parser_refuse(parser, item->entry.origin,
                          "this item has %" PRIu64 " bytes, and the one that it redefines %" PRIu64
                          "; add a FILLER to that one",
                          total_size(item), redefined_size);
        if (size > FIXED_SIZE_MAX)
            parser_refuse(parser, item->entry.origin,
                          "with this item the record is over 1 MiB, which is the limit");
        group->has_columns |= item->has_columns;
    }
    group->field.size = (uint32_t)size;
}

/* NOLINTBEGIN(misc-no-recursion): there are at most 49 levels. */
static void add_name(struct buffer *out, const struct item *item, unsigned qualifiers)
{
    const size_t start = out->size;

    if (qualifiers && item->parent)
        add_name(out, item->parent, qualifiers - 1);
    if (out->size > start && item->entry.name.size)
        buffer_add_char(out, '_');
    for (size_t i = 0; i < item->entry.name.size; i++)
        buffer_add_char(
            out,
            (char)(item->entry.name.data[i] == '-' ? '_' : char_lower(item->entry.name.data[i])));
}

static char *keep_name(struct copybook *copybook, const struct item *item)
{
    struct parser *parser = copybook->parser;

    copybook->name.size = 0;
    add_name(&copybook->name, item, item->qualifiers);
    buffer_add_slice(&copybook->name, buffer_slice(&copybook->subscripts));
    if (copybook->name.size > NAME_SIZE_MAX)
        parser_refuse(parser, item->entry.origin, "a name can have at most %d bytes; shorten it",
                      NAME_SIZE_MAX);
    parser_check(parser, buffer_status(&copybook->name));
    parser_check(parser, buffer_status(&copybook->subscripts));
    return parser_keep(parser, buffer_slice(&copybook->name), item->entry.origin);
}

static void place(struct copybook *copybook, const struct item *item, uint64_t offset)
{
    struct parser *parser = copybook->parser;
    struct read_options *reading = &parser->schema->reading;
    const size_t outer_size = copybook->subscripts.size;

    for (uint32_t i = 0; item->has_columns && i < max(item->entry.occurs, 1) && !parser->status;
         i++) {
        uint64_t at = offset + (uint64_t)i * item->field.size;

        if (item->entry.occurs)
            buffer_printf(&copybook->subscripts, "_%" PRIu32, i + 1);
        if (is_column(item) && reading->layout_count == COLUMNS_MAX)
            parser_refuse(parser, item->entry.origin,
                          "a table can have at most %d columns; make some of the items FILLER",
                          COLUMNS_MAX);
        if (is_column(item) &&
            parser_make_room(parser, &reading->layout, reading->layout_count, sizeof item->field)) {
            struct fixed_field *field = &reading->layout[reading->layout_count++];

            *field = item->field;
            field->name = keep_name(copybook, item);
            field->offset = (uint32_t)at;
        }
        for (const struct item *part = item + 1; part < item->end; part = part->end) {
            place(copybook, part, at);
            at += part->entry.redefines ? 0 : total_size(part);
        }
        copybook->subscripts.size = outer_size;
    }
}
/* NOLINTEND(misc-no-recursion) */

/* Puts one more group's name before each name that several columns have. Returns whether it did. */
static bool qualify_duplicates(struct copybook *copybook)
{
    struct name_index seen = {0};
    bool has_changed = false;

    for (size_t i = 0; i < copybook->count && !copybook->parser->status; i++) {
        struct item *item = &copybook->items[i];

        if (!is_column(item))
            continue;
        if (!item->field.name)
            item->field.name = keep_name(copybook, item);

        const size_t other = name_index_find_exact(&seen, slice_of(item->field.name));
        if (other == NAME_UNKNOWN) {
            parser_check(copybook->parser, name_index_add(&seen, slice_of(item->field.name), i));
        } else if (item->qualifiers < item->entry.level) {
            copybook->items[other].qualifiers = ++item->qualifiers;
            copybook->items[other].field.name = item->field.name = NULL;
            has_changed = true;
        }
    }
    name_index_release(&seen);
    return has_changed;
}

static void lay_out(struct copybook *copybook, const struct cobol_entry *entries)
{
    struct parser *parser = copybook->parser;
    struct item *record = copybook->items;
    size_t columns = 0;

    record->end = record + 1;
    nest(copybook, entries);
    for (size_t i = copybook->count; i-- > 0 && !parser->status;) {
        struct item *item = &copybook->items[i];

        if (i && item->end == item + 1)
            describe_elementary(copybook, item);
        else
            describe_group(parser, item);
        columns += is_column(item);
    }
    if (!record->has_columns)
        parser_refuse(parser, parser->copybook.data,
                      "the copybook has no item to read; one is like 05 ACCT-NO PIC 9(6).");
    while (columns <= COLUMNS_MAX && qualify_duplicates(copybook))
        continue;
    place(copybook, record, 0);
    parser->schema->reading.copybook_size = record->field.size;
}

void copybook_add_fields(struct parser *parser, bool is_mainframe)
{
    struct copybook copybook = {parser, is_mainframe};
    struct cobol_entry *entries = NULL;

    cobol_entries_read(parser, &entries, &copybook.count);
    copybook.items = memory_zeroed(++copybook.count, sizeof *copybook.items);
    if (copybook.items)
        lay_out(&copybook, entries);
    else
        parser_check(parser, ENOMEM);
    buffer_release(&copybook.name);
    buffer_release(&copybook.subscripts);
    memory_free(copybook.items);
    memory_free(entries);
}
