/* Parses the mount options that follow -o. */
#ifndef TOOLS_CLI_MOUNT_OPTIONS_H
#define TOOLS_CLI_MOUNT_OPTIONS_H

#include <limits.h>

#include "base/buffer.h"

/* Start one as {0}. */
struct mount_options {
    bool read_only;
    size_t memory; /* 0 for the default */
    unsigned max_read;
    char converters[PATH_MAX]; /* an absolute path, or "" */
    unsigned converter_timeout;
    struct buffer on_batch;
    struct buffer for_fuse; /* comma-separated */
};

/* A backslash escapes the next character. On EINVAL the error message says what is wrong. */
int mount_options_parse(struct mount_options *options, const char *list);
void mount_options_release(struct mount_options *options);

/* Reads the value of `memory`, which other commands take too. */
int mount_options_read_memory(struct slice value, size_t *memory);

#endif
