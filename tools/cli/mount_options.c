#include "mount_options.h"

#include <errno.h>
#include <limits.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "converters.h"

enum {
    MEMORY_MIN = 16 << 20,
    MAX_READ_MIN = 4096,
};

static const char *const own_options[] = {"ro",       "rw",         "memory",           "on_batch",
                                          "max_read", "converters", "converter_timeout"};

static const char *const fuse_options[] = {
    "allow_other", "allow_root", "auto_unmount", "debug",      "suid",        "nosuid",  "dev",
    "nodev",       "exec",       "noexec",       "sync",       "async",       "dirsync", "atime",
    "noatime",     "context",    "fscontext",    "defcontext", "rootcontext",
};

/* These are meant for mount(8), are always on, or concern access times, which are not kept. */
static const char *const ignored_options[] = {
    "defaults",    "auto",       "noauto",   "user",       "users",    "nouser",
    "owner",       "group",      "nofail",   "_netdev",    "comment",  "default_permissions",
    "nonempty",    "nodiratime", "diratime", "norelatime", "relatime", "lazytime",
    "strictatime",
};

static bool is_among(struct slice name, const char *const *names, size_t count,
                     struct suggestion *suggestion)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_equal(name, slice_of(names[i])))
            return true;
        suggestion_consider(suggestion, names[i]);
    }
    return false;
}

/* Reads sizes like 512M, 2g, 1GB and 1GiB, all in powers of 1,024. */
static bool read_size(struct slice text, uint64_t *size)
{
    static const char units[] = "kmgt";
    struct slice digits = {text.data, 0};

    while (digits.size < text.size && char_is_digit(text.data[digits.size]))
        digits.size++;
    if (!slice_to_number(digits, size))
        return false;
    if (digits.size == text.size)
        return true;

    const char *unit = strchr(units, char_lower(text.data[digits.size]));
    struct slice rest = slice_after(text, digits.size + 1);
    if (!unit || (rest.size > 0 && !slice_equal_any_case(rest, slice_of("B")) &&
                  !slice_equal_any_case(rest, slice_of("iB"))))
        return false;
    return !__builtin_mul_overflow(*size, UINT64_C(1) << 10 * (unit - units + 1), size);
}

int mount_options_read_memory(struct slice value, size_t *memory)
{
    uint64_t size;

    if (!read_size(value, &size) || size < MEMORY_MIN || size > SIZE_MAX)
        return error_set(EINVAL, "memory=%s: give a size of 16M or more, like 512M or 2G",
                         slice_escape(value).string);
    *memory = size;
    return 0;
}

static int take_own_option(struct mount_options *options, struct slice name, struct slice value)
{
    uint64_t size = 0;

    if (slice_equal(name, slice_of("memory"))) {
        return mount_options_read_memory(value, &options->memory);
    } else if (slice_equal(name, slice_of("max_read"))) {
        if (!read_size(value, &size) || size < MAX_READ_MIN || size > INT_MAX)
            return error_set(EINVAL, "max_read=%s: give a size from 4K to 1G",
                             slice_escape(value).string);
        options->max_read = (unsigned)size;
    } else if (slice_equal(name, slice_of("on_batch"))) {
        if (value.size == 0)
            return error_set(EINVAL, "on_batch needs a program, as in on_batch=/usr/bin/alert");
        buffer_set(&options->on_batch, value);
    } else if (slice_equal(name, slice_of("converters"))) {
        return converters_find(value.data, options->converters);
    } else if (slice_equal(name, slice_of("converter_timeout"))) {
        return converters_read_timeout(value.data, &options->converter_timeout);
    } else if (value.size > 0) {
        return error_set(EINVAL, "the mount option %s takes no value", slice_escape(name).string);
    } else {
        options->read_only = slice_equal(name, slice_of("ro"));
    }
    return 0;
}

static void pass_to_fuse(struct mount_options *options, struct slice option)
{
    if (options->for_fuse.size > 0)
        buffer_add_char(&options->for_fuse, ',');
    buffer_add_slice(&options->for_fuse, option);
}

/* `written` is the option with its backslashes still in it. */
static int take_option(struct mount_options *options, const char *option, struct slice written)
{
    struct slice name = {option, strcspn(option, "=")};
    struct slice value = slice_of(option + name.size + (option[name.size] == '='));
    struct suggestion suggestion = {.word = name};

    if (is_among(name, own_options, COUNT_OF(own_options), &suggestion))
        return take_own_option(options, name, value);
    if (is_among(name, fuse_options, COUNT_OF(fuse_options), &suggestion)) {
        pass_to_fuse(options, written);
        return 0;
    }
    if (!option[0] || slice_starts_with(name, "x-") || slice_starts_with(name, "X-") ||
        is_among(name, ignored_options, COUNT_OF(ignored_options), &suggestion))
        return 0;
    if (slice_equal(name, slice_of("fsname")) || slice_equal(name, slice_of("subtype")))
        return error_set(EINVAL, "the mount option %s cannot be set: unmount, load and cat need it",
                         slice_escape(name).string);
    if (suggestion.best.size > 0)
        return error_set(EINVAL, "unknown mount option \"%s\" (did you mean %s?)",
                         slice_escape(name).string, suggestion.best.data);
    return error_set(EINVAL, "unknown mount option \"%s\"; see upsertfs mount --help",
                     slice_escape(name).string);
}

int mount_options_parse(struct mount_options *options, const char *list)
{
    struct buffer option = {0};
    int code = 0;

    for (const char *at = list; !code && *at; at += *at == ',') {
        const char *start = at;

        for (option.size = 0; *at && *at != ','; at++) {
            at += at[0] == '\\' && at[1];
            buffer_add_char(&option, *at);
        }
        code = take_option(options, buffer_string(&option),
                           (struct slice){start, (size_t)(at - start)});
    }
    if (options->read_only)
        pass_to_fuse(options, slice_of("ro"));
    buffer_string(&options->for_fuse);
    buffer_string(&options->on_batch);
    if (buffer_status(&option) || buffer_status(&options->for_fuse) ||
        buffer_status(&options->on_batch))
        code = ENOMEM;
    buffer_release(&option);
    return code;
}

void mount_options_release(struct mount_options *options)
{
    buffer_release(&options->on_batch);
    buffer_release(&options->for_fuse);
}
