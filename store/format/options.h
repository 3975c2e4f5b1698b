/* What a table's definition says about the form of its files. The enums' numbers are stored. */
#ifndef FORMAT_OPTIONS_H
#define FORMAT_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "format/encoding.h"

enum {
    RECORD_SIZE_MAX = 16 << 20,
    COLUMNS_MAX = 4096,
    NAME_SIZE_MAX = 1024, /* of a name that a definition or a JSON file gives */
    DELIMITER_SIZE_MAX = 8,
    FIXED_SIZE_MAX = 1 << 20, /* of a fixed-width layout, and of all its fields together */
};

enum file_format {
    FORMAT_CSV,
    FORMAT_JSONL,
    FORMAT_XLSX,
    FORMAT_FIXED,
};

/* How the bytes of a fixed-width field hold its value. */
enum field_usage {
    USAGE_TEXT,
    USAGE_TRIMMED, /* text for a typed column, to which spaces in front mean nothing */
    USAGE_ZONED,   /* a byte for each digit */
    USAGE_PACKED,  /* half a byte for each digit, then half a byte for the sign */
    USAGE_BINARY,  /* big-endian, in two's complement if it is signed */
    USAGE_EDITED,  /* printed, as its picture says */
};

struct fixed_field {
    char *name;
    uint32_t offset;
    uint32_t size;
    enum field_usage usage;

    bool keeps_zeros; /* its column wants the digits as they stand, such as a date's */

    /* The rest is for COBOL's numbers. */
    uint32_t digits;
    int32_t scale; /* the value is the digits divided by ten to this power */
    bool is_signed;
    bool sign_leads;
    bool sign_is_separate;
    char *picture; /* if it is edited: '9' for each byte that may be a digit, else that byte */
};

static inline bool fixed_field_is_binary(const struct fixed_field *field)
{
    return field->usage == USAGE_PACKED || field->usage == USAGE_BINARY;
}

/* The definition owns all that it points to. */
struct read_options {
    bool header;
    char delimiter;                   /* its first byte; 0: detect it */
    char quote;                       /* 0: fields are never quoted */
    char escape;                      /* 0: none */
    char encoding[ENCODING_NAME_MAX]; /* an iconv name; "": UTF-8, or as a BOM says */
    uint64_t skip_lines;
    uint64_t skip_footer;
    char *trailer; /* like "TRL,{rows}", or NULL */
    char delimiter_rest[DELIMITER_SIZE_MAX];
    bool insists_on_header; /* header = true is written out */
    bool pads_short_rows;

    bool has_format; /* if not, a file's name gives its format */
    enum file_format format;
    char *sheet; /* NULL for the first that is visible */

    struct fixed_field *layout;
    size_t layout_count;
    uint64_t copybook_size; /* of the record that a copybook describes; 0 without one */
    uint64_t record_length; /* 0: records end at line ends, or have a descriptor word */
    bool has_descriptor_words;
};

/* A follower's options, with its leader's in place of those that it does not set. */
struct read_options read_options_inherit(const struct read_options *own,
                                         const struct read_options *leader);

#endif
