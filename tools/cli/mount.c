#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alerts.h"
#include "base/disk.h"
#include "command.h"
#include "daemon.h"
#include "fs/fs.h"
#include "hook.h"
#include "mount_options.h"
#include "mounts.h"

enum {
    OPTION_OPTIONS,
    OPTION_FOREGROUND,
    HELPER_OPTION_FAKE = OPTION_FOREGROUND,
};

struct mount {
    char store_path[PATH_MAX];
    char mountpoint[PATH_MAX];
    struct mount_options options;
    bool in_foreground;
    bool made_mountpoint;
    bool hides_files; /* the mountpoint was not empty */

    int stop;
    struct alerts alerts;
    struct hook hook;
    struct store *store;
    struct fs *fs;
};

static void on_batch(void *context, const struct audit_line *line)
{
    struct mount *mount = context;

    alerts_log_batch(&mount->alerts, line);
    if (mount->options.on_batch.size > 0)
        hook_announce(&mount->hook, line);
}

static void on_background_error(void *context, const char *message)
{
    alerts_log(&((struct mount *)context)->alerts, "%s", message);
}

static int check_places(const struct mount *mount)
{
    if (path_is_within(mount->store_path, mount->mountpoint))
        return error_set(EINVAL, "the store %s is inside its own mountpoint %s; keep them apart",
                         mount->store_path, mount->mountpoint);
    if (path_is_within(mount->mountpoint, mount->store_path))
        return error_set(EINVAL, "the mountpoint %s is inside the store %s; keep them apart",
                         mount->mountpoint, mount->store_path);
    /* Whoever can write a file to the mount could then have it run. */
    if (mount->options.converters[0] &&
        path_is_within(mount->options.converters, mount->mountpoint))
        return error_set(EINVAL, "the converters %s are inside the mountpoint; keep them apart",
                         mount->options.converters);
    if (access("/dev/fuse", F_OK) < 0)
        return error_set(ENODEV, "there is no /dev/fuse: run modprobe fuse, or give the container "
                                 "that device (upsertfs load and cat work without it)");
    return 0;
}

static int prepare_mountpoint(struct mount *mount)
{
    char other_store[PATH_MAX];
    struct stat directory;

    switch (mount_inspect(mount->mountpoint, other_store)) {
    case MOUNT_LIVE:
        return error_set(EBUSY, "%s is in use: the store %s is mounted there", mount->mountpoint,
                         other_store);
    case MOUNT_DEAD:
        return mount_remove(mount->mountpoint, MOUNT_DEAD);
    case MOUNT_ABSENT:
        break;
    }
    if (stat(mount->mountpoint, &directory) == 0)
        return S_ISDIR(directory.st_mode)
                   ? 0
                   : error_set(ENOTDIR, "the mountpoint %s is not a directory", mount->mountpoint);
    if (errno != ENOENT || mkdir(mount->mountpoint, 0777) < 0)
        return error_system("the mountpoint %s", mount->mountpoint);
    mount->made_mountpoint = true;
    return 0;
}

/* False also if it cannot be listed. */
static bool has_entries(const char *path)
{
    DIR *directory = opendir(path);
    bool has_one = false;

    if (!directory)
        return false;
    for (const struct dirent *entry; !has_one && (entry = readdir(directory));)
        has_one = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(directory);
    return has_one;
}

static void warn_of_hidden_files(const struct mount *mount)
{
    fputs("upsertfs: warning: the mountpoint ", stderr);
    print_escaped(stderr, slice_of(mount->mountpoint));
    fputs(" is not empty; its files are not loaded, and are hidden until it is unmounted\n",
          stderr);
}

static int open_store(struct mount *mount)
{
    struct store_options options = {
        .create = !mount->options.read_only,
        .read_only = mount->options.read_only,
        .memory = mount->options.memory,
        .converters = mount->options.converters[0] ? mount->options.converters : NULL,
        .converter_timeout = mount->options.converter_timeout,
        .mountpoint = mount->mountpoint,
        .on_batch = on_batch,
        .on_background_error = on_background_error,
        .context = mount,
    };

    return store_open_with_retries(&mount->store, mount->store_path, &options);
}

static int start(struct mount *mount)
{
    struct fs_options fs_options = {
        .source = mount->store_path,
        .fuse_options = buffer_string(&mount->options.for_fuse),
        .max_read = mount->options.max_read,
        .on_background_error = on_background_error,
        .context = mount,
    };
    int code = daemon_catch_signals(&mount->stop);

    if (!code)
        code = alerts_init(&mount->alerts, mount->in_foreground);
    if (!code && mount->options.on_batch.size > 0)
        code = hook_start(&mount->hook, buffer_string(&mount->options.on_batch), mount->mountpoint,
                          &mount->alerts);
    if (!code && chdir("/") < 0)
        code = error_system("cannot leave the current directory");
    if (!code)
        code = fs_new(&mount->fs, &fs_options);
    if (!code)
        code = prepare_mountpoint(mount);
    mount->hides_files = !code && has_entries(mount->mountpoint);
    if (!code)
        code = open_store(mount);
    return code ? code : fs_mount(mount->fs, mount->store, mount->mountpoint);
}

/* The store is closed before the last hooks run, so that `unmount` does not wait for them. */
static void stop(struct mount *mount)
{
    if (mount->fs)
        fs_destroy(mount->fs);
    if (mount->store)
        store_close(mount->store);
    hook_stop(&mount->hook);
    alerts_release(&mount->alerts);
    disk_close(&mount->stop);
}

static enum exit_status serve(struct mount *mount)
{
    enum exit_status status = conclude(start(mount));

    if (status == EXIT_DONE) {
        if (mount->hides_files)
            warn_of_hidden_files(mount);
        daemon_ready(!mount->in_foreground);
        fs_serve(mount->fs, mount->stop);
        daemon_stopping();
    }
    stop(mount);
    if (status != EXIT_DONE && mount->made_mountpoint)
        rmdir(mount->mountpoint);
    return status;
}

static enum exit_status mount_store(const struct invocation *invocation, bool in_foreground)
{
    struct mount mount = {.in_foreground = in_foreground, .stop = -1};
    const char *options = invocation->options[OPTION_OPTIONS];
    enum exit_status status = EXIT_DONE;

    /* The store is opened after the fork, since neither its threads nor its locks survive one. */
    if (mount_options_parse(&mount.options, options ? options : ""))
        status = complain(EXIT_USAGE);
    else if (path_resolve(invocation->operands[0], mount.store_path) ||
             path_resolve(invocation->operands[1], mount.mountpoint) || check_places(&mount) ||
             (!in_foreground && daemon_detach()))
        status = complain(EXIT_REFUSED);
    else
        status = serve(&mount);
    mount_options_release(&mount.options);
    return status;
}

static enum exit_status run(const struct invocation *invocation)
{
    return mount_store(invocation, invocation->options[OPTION_FOREGROUND] != NULL);
}

static enum exit_status run_as_helper(const struct invocation *invocation)
{
    return invocation->options[HELPER_OPTION_FAKE] ? EXIT_DONE : mount_store(invocation, false);
}

const struct verb mount_verb = {
    .name = "mount",
    .operands = {"STORE", "MOUNTPOINT"},
    .summary = "show a store's tables as directories",
    .details = "Mounts the store, and returns when the mount is ready. Makes the store and the\n"
               "mountpoint if need be, and replaces a mount whose daemon has died. Warns if the\n"
               "mountpoint is not empty.\n\n"
               "Mount options:\n"
               "  ro                     read only\n"
               "  memory=SIZE            for all loads together (default up to 1G)\n"
               "  on_batch=PROGRAM       run after each batch, with its line of audit.csv in\n"
               "                         UPSERTFS_TABLE, UPSERTFS_STATUS, UPSERTFS_FILE ...\n"
               "  converters=DIR         the programs that a table's option convert may name\n"
               "  converter_timeout=N    seconds for each (default 60, and 1 for each MiB)\n"
               "  allow_other ...        FUSE's own; see mount.fuse3(8)",
    .example = "upsertfs mount ~/store ~/tables -o memory=256M",
    .options =
        {
            [OPTION_OPTIONS] = {.name = "options",
                                .letter = 'o',
                                .value = "LIST",
                                .help = "mount options, joined by commas",
                                .adds_up = true},
            [OPTION_FOREGROUND] = {.name = "foreground",
                                   .letter = 'f',
                                   .help = "stay in the foreground, and log to standard error too"},
        },
    .run = run,
};

/* The interface that mount(8) expects of a helper, in which -f means something else. */
const struct verb mount_helper_verb = {
    .name = "mount",
    .operands = {"STORE", "MOUNTPOINT"},
    .details = "This is the helper that mount(8) runs for the type fuse.upsertfs.",
    .example = "mount -t fuse.upsertfs /var/lib/store /srv/tables -o allow_other",
    .options =
        {
            [OPTION_OPTIONS] = {.name = "options",
                                .letter = 'o',
                                .value = "LIST",
                                .help = "see upsertfs mount --help",
                                .adds_up = true},
            [HELPER_OPTION_FAKE] = {.name = "fake", .letter = 'f', .help = "do not mount"},
            {.name = "no-mtab", .letter = 'n', .help = "ignored"},
            {.name = "sloppy", .letter = 's', .help = "ignored"},
            {.name = "types", .letter = 't', .value = "TYPE", .help = "ignored"},
            {.name = "verbose", .letter = 'v', .help = "ignored"},
        },
    .run = run_as_helper,
};
