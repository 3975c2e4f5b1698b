#include "maintenance.h"

#include "mount_options.h"
#include "mounts.h"
#include "progress_bar.h"

static void show_progress(const char *step, uint64_t done, uint64_t total)
{
    progress_bar_draw(slice_of(step), done, total, "");
}

static void print_line(void *stream, const char *line)
{
    progress_bar_clear();
    fprintf(stream, "%s%s\n", stream == stderr ? "upsertfs: " : "", line);
}

struct maintenance maintenance_on(FILE *stream)
{
    return (struct maintenance){show_progress, print_line, stream};
}

int maintenance_limit(struct maintenance *job, const char *memory)
{
    return memory ? mount_options_read_memory(slice_of(memory), &job->memory) : 0;
}

int maintenance_finish(int code, const char *store)
{
    progress_bar_clear();
    return mount_explain_busy(code, store);
}

int maintenance_check_destination(const char *store, const char *destination)
{
    char resolved[PATH_MAX];
    char place[PATH_MAX];

    if (strcmp(destination, "-") == 0)
        return error_set(
            EINVAL,
            "a store is a directory, and cannot go to standard output; name one, and tar that");

    const int code = path_resolve(destination, resolved);
    if (code)
        return code;
    if ((path_resolve(store, place) == 0 && path_is_within(resolved, place)) ||
        (mount_of_store(store, place) && path_is_within(resolved, place)))
        return error_set(EINVAL, "%s is inside %s; choose a place outside it", destination, place);
    return 0;
}
