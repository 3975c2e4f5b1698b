#include "together.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/name.h"
#include "input.h"

int together_check_names(char *const *paths, size_t count)
{
    struct name_index names = {0};
    int code = 0;

    for (size_t i = 0; i < count && !code; i++) {
        const struct slice name = slice_of(basename(paths[i]));
        const size_t other = name_index_find_exact(&names, name);

        if (strcmp(paths[i], "-") == 0)
            code = error_set(EINVAL, "load: --together needs named files, and not standard input");
        else if (other != NAME_UNKNOWN)
            code = error_set(
                EINVAL, "load: --together would put %s and %s in one directory; rename one of them",
                paths[other], paths[i]);
        else
            code = name_index_add(&names, name, i);
    }
    name_index_release(&names);
    return code;
}

struct gathering {
    const struct delivery *delivery;
    char directory[64];
    char path[PATH_MAX];
};

static const char *path_within(struct gathering *gathering, const char *file)
{
    snprintf(gathering->path, sizeof gathering->path, "%s/%s", gathering->directory,
             basename(file));
    return gathering->path;
}

static int add_file(struct gathering *gathering, const char *path, const char *name)
{
    const struct delivery *delivery = gathering->delivery;
    struct input input;

    int code = input_open(&input, path);
    if (!code)
        code = input_copy(&input, delivery->client, delivery->table, path_within(gathering, name));
    input_close(&input);
    return code;
}

/* Does nothing if the directory has been renamed. */
static void remove_directory(struct gathering *gathering, char *const *paths, size_t count)
{
    const struct delivery *delivery = gathering->delivery;

    for (size_t i = 0; i <= count; i++)
        client_remove(delivery->client, delivery->table,
                      path_within(gathering, i < count ? paths[i] : TOGETHER_MARKER), false);
    client_remove(delivery->client, delivery->table, gathering->directory, true);
}

int together_deliver(struct delivery *delivery, char *const *paths, size_t count)
{
    struct gathering gathering = {delivery};
    struct error outcome;

    snprintf(gathering.directory, sizeof gathering.directory, "staging/.load-%" PRIu64,
             clock_now());

    int code = client_make_directory(delivery->client, delivery->table, gathering.directory);
    if (code)
        return code;
    for (size_t i = 0; i < count && !code; i++)
        code = add_file(&gathering, paths[i], paths[i]);
    if (!code)
        code = add_file(&gathering, "/dev/null", TOGETHER_MARKER);
    if (!code)
        code = outcome_prepare(delivery);
    if (!code) {
        code =
            client_rename(delivery->client, delivery->table, gathering.directory, delivery->path);
        if (code == ENOTEMPTY)
            error_format("%s/%s is there already; remove it, or choose another --name",
                         delivery->table, delivery->path);
        if (!code || code == EBADMSG)
            code = outcome_report(delivery);
    }
    error_save(&outcome, code);
    if (code)
        remove_directory(&gathering, paths, count);
    return error_restore(&outcome);
}
