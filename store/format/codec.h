/* The compression libraries, behind one interface. */
#ifndef FORMAT_CODEC_H
#define FORMAT_CODEC_H

#include "base/buffer.h"

/* These numbers are stored. */
enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_BZIP2,
    COMPRESSION_XZ,
};

/* A compressed file is one or more members, each of which stands alone. */
struct codec_step {
    void *state;        /* the library's; NULL before the first step */
    struct slice input; /* a step takes what it uses off the front */
    char *output;
    size_t room;
    size_t produced;
    bool in_member; /* a member has begun and not ended */
};

struct codec {
    const char *name;
    const char *suffix;
    bool allows_padding; /* zeros may follow a member, as tapes and block devices add them */

    int (*step)(struct codec_step *step);
    void (*destroy)(void *state);
    int (*add_member)(struct slice bytes, struct buffer *out);
};

/* Not for COMPRESSION_NONE. */
const struct codec *codec_of(enum compression compression);

/* Which compression a file's first eight bytes announce, whatever its name says. */
enum compression compression_of(struct slice start);

/* A file's name without any suffix like ".gz". */
struct slice compression_strip_suffix(struct slice name);

/* Appends `bytes` as one member, which can be concatenated with others. */
int compress_member(enum compression compression, struct slice bytes, struct buffer *out);

#endif
