/*
 * A workbook's shared strings, to which its text cells refer by number. There may be more of them
 * than memory holds, so they are kept in scratch files, behind a small cache.
 */
#ifndef FORMAT_XLSX_STRINGS_H
#define FORMAT_XLSX_STRINGS_H

#include "format/xlsx/part.h"

/* Gathers the text of one string from its runs, leaving out any phonetic guide. Start one as {0}.
 */
struct rich_text {
    struct buffer text;
    bool in_text;
    bool in_guide;
};

/* Call these for every element within the string, and for its text. */
void rich_text_note_element(struct rich_text *rich, const char *name, bool starts);
int rich_text_add(struct rich_text *rich, struct slice text);

/* Turns each escape like _x000D_ in the text into its character. */
void rich_text_unescape(struct buffer *text);

struct cached_file {
    struct scratch bytes;
    struct cache_page *pages;
};

struct shared_strings {
    struct cached_file texts;
    struct cached_file ends; /* of each text, as a uint64_t */
    uint64_t count;
    struct rich_text rich;
};

void shared_strings_init(struct shared_strings *strings, int scratch_directory);
void shared_strings_release(struct shared_strings *strings);

int shared_strings_read(struct shared_strings *strings, const struct package *package,
                        const char *name);

/* Replaces the contents of `out` with one string. */
int shared_strings_get(struct shared_strings *strings, uint64_t index, struct buffer *out);

#endif
