#include "storage/format_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#define LEAD "upsertfs store, format "
#define INCOMPATIBLE "\nincompatible features "
#define COMPATIBLE "\ncompatible features "

struct format_text {
    char string[128];
};

static struct format_text render(struct kv_format format)
{
    char incompatible[40] = "";
    char compatible[40] = "";
    struct format_text text;

    if (format.version >= KV_VERSION_TAGGED && format.incompatible)
        snprintf(incompatible, sizeof incompatible, INCOMPATIBLE "%#x", format.incompatible);
    if (format.version >= KV_VERSION_TAGGED && format.compatible)
        snprintf(compatible, sizeof compatible, COMPATIBLE "%#x", format.compatible);
    snprintf(text.string, sizeof text.string, LEAD "%u%s%s\n", format.version, incompatible,
             compatible);
    return text;
}

static unsigned number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? (unsigned)strtoul(found + strlen(label), NULL, 0) : 0;
}

static int parse(const char *text, struct kv_format *format)
{
    *format = (struct kv_format){number_after(text, LEAD), number_after(text, INCOMPATIBLE),
                                 number_after(text, COMPATIBLE)};
    if (format->version > KV_VERSION_LATEST)
        return error_set(EINVAL,
                         "the store has format version %u, and this upsertfs knows those up to %d; "
                         "use a newer upsertfs",
                         format->version, KV_VERSION_LATEST);
    if (!format->version || strcmp(text, render(*format).string) != 0)
        return error_set(EINVAL,
                         "not an upsertfs store, or its file \"" FORMAT_FILE "\" is damaged");
    if (format->incompatible & ~KV_FEATURES_KNOWN)
        return error_set(
            EINVAL,
            "the store has features that this upsertfs does not know (%#x); use a newer upsertfs",
            format->incompatible & ~KV_FEATURES_KNOWN);
    if (format->version == 1)
        format->incompatible = KV_FEATURE_TERMINATED_KEYS;
    return 0;
}

int format_file_read(int directory, const char *name, struct kv_format *format)
{
    struct format_text text = {""};
    int fd;

    int err = disk_open(directory, name, O_RDONLY, &fd);
    if (!err && read(fd, text.string, sizeof text.string - 1) < 0)
        err = error_system("cannot read %s", name);
    disk_close(&fd);
    return err ? err : parse(text.string, format);
}

int format_file_prepare(int directory, struct kv_format format, struct disk_owner owner)
{
    const struct format_text text = render(format);
    int fd;

    int err = disk_create(directory, FORMAT_FILE_NEW, O_WRONLY | O_TRUNC, owner, &fd);
    /* FAT, or a share that squashes root, cannot set the owner but can still take a backup. */
    if (err == EPERM || err == EINVAL || err == ENOSYS || err == EOPNOTSUPP)
        err = disk_open(directory, FORMAT_FILE_NEW, O_WRONLY | O_CREAT | O_EXCL, &fd);
    if (!err)
        err = disk_write(fd, text.string, strlen(text.string), 0);
    if (!err)
        err = disk_sync(fd);
    disk_close(&fd);
    return err ? err : disk_sync(directory);
}

int format_file_commit(int directory)
{
    int parent = -1;

    int err = disk_sync(directory);
    if (!err && renameat(directory, FORMAT_FILE_NEW, directory, FORMAT_FILE))
        err = error_system("cannot write " FORMAT_FILE);
    if (!err)
        err = disk_sync(directory);
    /* Make the store's own directory entry durable too, if its parent can be opened. */
    if (!err && disk_open(directory, "..", O_RDONLY | O_DIRECTORY, &parent) == 0)
        err = disk_sync(parent);
    disk_close(&parent);
    return err;
}
