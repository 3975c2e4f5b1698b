/* A copybook's data description entries, as they are written. */
#ifndef SCHEMA_COPYBOOK_ENTRY_H
#define SCHEMA_COPYBOOK_ENTRY_H

#include "schema/parser.h"

enum storage {
    STORAGE_UNSTATED,
    STORAGE_DISPLAY,
    STORAGE_PACKED,
    STORAGE_BINARY,
    STORAGE_NATIVE, /* COMP-5: binary, in the byte order of the machine that wrote it */
    STORAGE_FLOAT,
    STORAGE_DOUBLE,
};

/* Its slices point into the definition's text. */
struct cobol_entry {
    const char *origin;
    unsigned level;
    struct slice name; /* empty for FILLER */
    struct slice picture;
    enum storage storage;
    uint32_t occurs; /* 0 if it is not a table */
    bool redefines;
    bool has_sign_clause;
    bool sign_leads;
    bool sign_is_separate;
};

/* Lists the entries that take up bytes, so not those of level 66 or 88. The caller frees them. */
void cobol_entries_read(struct parser *parser, struct cobol_entry **entries, size_t *count);

#endif
