/* A file or a pipe that `upsertfs load` copies into a table. Errors are as in store.h. */
#ifndef TOOLS_CLI_INPUT_H
#define TOOLS_CLI_INPUT_H

#include <sys/stat.h>

#include "client.h"

struct input {
    const char *label;
    int fd;
    struct stat file;
    bool is_piped;      /* it has no name of its own */
    struct slice piece; /* read, and not yet copied */
    char *room;
};

/* Fails as input_open would for a name that is mistyped, but opens nothing. */
int input_check(const char *path);

/* A path of "-" is standard input. Reads the first piece. Close it after a failure too. */
int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Writes all of it to a table's file, showing progress on a terminal, and closes that. */
int input_copy(struct input *input, struct client *client, const char *table, const char *path);

#endif
