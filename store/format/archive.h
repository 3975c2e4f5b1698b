/* Reads the members of a zip or tar archive, in the order in which they are stored. */
#ifndef FORMAT_ARCHIVE_H
#define FORMAT_ARCHIVE_H

#include <locale.h>

#include "base/error.h"
#include "format/input.h"

enum archive_kind {
    ARCHIVE_KIND_NONE,
    ARCHIVE_KIND_ZIP,
    ARCHIVE_KIND_TAR,
};

enum {
    ARCHIVE_START_SIZE = 512 /* so many of a file's first bytes show whether it is an archive */
};

enum archive_kind archive_kind_of(struct slice start);

/* It must not move once it is open. Start one as {0}. */
struct archive_reader {
    struct archive *archive;
    enum archive_kind kind;
    const char *label; /* what to call it in messages */
    struct byte_input input;
    uint64_t offset;
    uint64_t
        zeros_start; /* where the zeros begin that end what has been read; they may be padding */
    char *block;
    struct error input_error;
    locale_t utf8;

    /* The member in hand. */
    const char *name; /* NULL after the last */
    uint64_t size;
    uint64_t size_read;
    bool is_link;
};

/*
 * A zip archive needs an input that can seek, and gives ESPIPE unless its size is known. Damage
 * gives EBADMSG, here or later. Close it after a failure too.
 */
int archive_reader_open(struct archive_reader *reader, enum archive_kind kind, const char *label,
                        struct byte_input input);
void archive_reader_close(struct archive_reader *reader);

/* Moves to the next member that is a regular file. */
int archive_reader_next(struct archive_reader *reader);

/* Where the bytes of the member in hand start, in a tar archive. */
uint64_t archive_reader_offset(const struct archive_reader *reader);

/* Adds a tar header. The member's bytes must follow, and then tar_add_padding. */
int tar_add_header(struct buffer *out, const char *name, uint64_t size, uint64_t seconds);
void tar_add_padding(struct buffer *out, uint64_t size);
void tar_add_end(struct buffer *out);

/* The bytes of the member in hand. Their end is reported only once their checksum is verified. */
struct byte_input archive_reader_member(struct archive_reader *reader);

#endif
