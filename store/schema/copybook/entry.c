#include "schema/copybook/entry.h"

#include "base/memory.h"
#include "schema/copybook/source.h"

enum {
    LEVEL_MAX = 49,
    LEVEL_RENAMES = 66,
    LEVEL_CONSTANT = 78,
    LEVEL_CONDITION = 88,
};

static const char *const storage_words[] = {
    [STORAGE_UNSTATED] = "",
    [STORAGE_DISPLAY] = "DISPLAY",
    [STORAGE_PACKED] = "COMP-3|COMPUTATIONAL-3|PACKED-DECIMAL",
    [STORAGE_BINARY] = "COMP|COMPUTATIONAL|COMP-4|COMPUTATIONAL-4|BINARY",
    [STORAGE_NATIVE] = "COMP-5|COMPUTATIONAL-5",
    [STORAGE_FLOAT] = "COMP-1|COMPUTATIONAL-1|FLOAT-SHORT",
    [STORAGE_DOUBLE] = "COMP-2|COMPUTATIONAL-2|FLOAT-LONG",
};

static enum storage storage_at(const struct cobol_source *source)
{
    for (size_t i = 0; i < COUNT_OF(storage_words); i++)
        if (cobol_at(source, storage_words[i]))
            return (enum storage)i;
    return STORAGE_UNSTATED;
}

static bool at_entry_end(const struct cobol_source *source)
{
    return !source->word.size || source->parser->status || cobol_at(source, ".");
}

static bool at_clause(const struct cobol_source *source)
{
    return storage_at(source) ||
           cobol_at(source,
                    "PIC|PICTURE|USAGE|REDEFINES|OCCURS|DEPENDING|SIGN|LEADING|TRAILING|VALUE|"
                    "VALUES|JUST|JUSTIFIED|BLANK|SYNC|SYNCHRONIZED|POINTER|INDEX|COMP-6|COMP-X|"
                    "NATIONAL");
}

/* Stops at a level number too, which shows that a period is missing. */
static void skip_names(struct cobol_source *source)
{
    uint64_t level;

    while (!at_entry_end(source) && !at_clause(source) && !slice_to_number(source->word, &level))
        cobol_advance(source);
}

static void refuse_word(struct cobol_source *source)
{
    struct parser *parser = source->parser;
    const char *origin = source->word.data;
    uint64_t level;

    if (cobol_at(source, "DEPENDING|TO"))
        parser_refuse(parser, origin,
                      "OCCURS DEPENDING ON cannot be read, since it moves the fields after it; "
                      "if every record has room for the most, write OCCURS and that number alone");
    else if (cobol_at(source, "SYNC|SYNCHRONIZED"))
        parser_refuse(parser, origin,
                      "%s cannot be read, since compilers differ in the bytes that it adds; "
                      "remove it, and write those bytes as a FILLER",
                      slice_escape(source->word).string);
    else if (at_entry_end(source) || slice_to_number(source->word, &level))
        parser_refuse(parser, origin,
                      "the entry before this is unfinished; each ends with a period and a space");
    else
        parser_refuse(parser, origin,
                      "%s cannot be read in a copybook; to pass over the item, make it a "
                      "FILLER with a picture of X and its size in bytes",
                      slice_escape(source->word).string);
}

static void take_occurs(struct cobol_source *source, struct cobol_entry *entry)
{
    const struct slice word = cobol_advance(source);
    uint64_t count = 0;

    if (!slice_to_number(word, &count) || count > FIXED_SIZE_MAX ||
        (!count && !cobol_at(source, "TO")))
        parser_refuse(source->parser, word.data, "OCCURS needs a number from 1 to %d",
                      FIXED_SIZE_MAX);
    entry->occurs = (uint32_t)count;
    cobol_take(source, "TIMES");
    if (cobol_at(source, "ASCENDING|DESCENDING|INDEXED"))
        skip_names(source);
}

static void take_sign(struct cobol_source *source, struct cobol_entry *entry)
{
    entry->has_sign_clause = true;
    entry->sign_leads = cobol_at(source, "LEADING");
    cobol_advance(source);
    entry->sign_is_separate = cobol_take(source, "SEPARATE");
    cobol_take(source, "CHARACTER");
}

/* A literal that is continued comes as several words. */
static void skip_value(struct cobol_source *source)
{
    cobol_take(source, "IS|ARE");
    cobol_take(source, "ALL");
    do
        cobol_advance(source);
    while (source->word.size && strchr("\"'&", source->word.data[0]));
}

static void take_clause(struct cobol_source *source, struct cobol_entry *entry)
{
    if (cobol_take(source, "PIC|PICTURE")) {
        cobol_take(source, "IS");
        if (at_entry_end(source) || entry->picture.size)
            refuse_word(source);
        entry->picture = cobol_advance(source);
    } else if (storage_at(source)) {
        entry->storage = storage_at(source);
        cobol_advance(source);
    } else if (cobol_take(source, "REDEFINES")) {
        entry->redefines = true;
        cobol_advance(source);
    } else if (cobol_take(source, "OCCURS")) {
        take_occurs(source, entry);
    } else if (cobol_at(source, "LEADING|TRAILING")) {
        take_sign(source, entry);
    } else if (cobol_take(source, "VALUE|VALUES")) {
        skip_value(source);
    } else if (!cobol_take(source,
                           "USAGE|SIGN|IS|JUST|JUSTIFIED|RIGHT|BLANK|WHEN|ZERO|ZEROS|ZEROES|"
                           "GLOBAL|EXTERNAL")) {
        refuse_word(source);
    }
}

/* Returns false for an entry that takes up no bytes. */
static bool take_entry(struct cobol_source *source, struct cobol_entry *entry)
{
    const struct slice first = cobol_advance(source);
    uint64_t level = 0;

    slice_to_number(first, &level);
    *entry = (struct cobol_entry){first.data, (unsigned)level};
    if (level == LEVEL_RENAMES || level == LEVEL_CONSTANT || level == LEVEL_CONDITION) {
        while (!at_entry_end(source) && !cobol_at(source, "PIC|PICTURE"))
            cobol_advance(source);
    } else if (level == 0 || level > LEVEL_MAX) {
        parser_refuse(
            source->parser, first.data,
            "expected a level number from 01 to 49, found \"%s\"; paste only the record's "
            "own entries, with those of any COPY in its place",
            slice_escape(first).string);
    } else {
        if (!cobol_take(source, "FILLER") && !at_clause(source) && !at_entry_end(source))
            entry->name = cobol_advance(source);
        while (!at_entry_end(source))
            take_clause(source, entry);
    }
    if (!cobol_take(source, "."))
        parser_refuse(source->parser, first.data, "this entry has no period at its end; add one");
    return level <= LEVEL_MAX;
}

void cobol_entries_read(struct parser *parser, struct cobol_entry **entries, size_t *count)
{
    struct cobol_source source;
    struct cobol_entry entry;

    for (cobol_source_init(&source, parser); source.word.size && !parser->status;) {
        /* EJECT and its like may have a period too. */
        if (!cobol_take(&source, ".") && take_entry(&source, &entry) &&
            parser_make_room(parser, entries, *count, sizeof entry))
            (*entries)[(*count)++] = entry;
    }
}
