/* What a table's definition says about the form of its files. */
#ifndef FORMAT_OPTIONS_H
#define FORMAT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "format/encoding.h"

enum {
    RECORD_SIZE_MAX = 16 << 20,
    COLUMNS_MAX = 4096,
};

struct read_options {
    bool header;
    char delimiter;                   /* 0: detect it */
    char quote;                       /* 0: fields are never quoted */
    char escape;                      /* 0: none */
    char encoding[ENCODING_NAME_MAX]; /* an iconv name; "": UTF-8, or as a BOM says */
    uint64_t skip_lines;
    uint64_t skip_footer;
    char *trailer; /* like "TRL,{rows}", or NULL; the definition owns it */
};

#endif
