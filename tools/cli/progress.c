#include "progress.h"

#include "base/clock.h"
#include "command.h"

#define CLEAR_LINE "\r\033[K"
#define DRAWING_INTERVAL (CLOCK_SECOND / 10)

enum {
    NAME_WIDTH = 24,
    BAR_WIDTH = 24,
};

static void draw(const struct progress *progress, uint64_t done, const char *activity)
{
    struct buffer line = {0};

    buffer_add_escaped(&line, slice_clip(slice_of(progress->name), NAME_WIDTH));
    if (progress->total > 0) {
        double share = done < progress->total ? (double)done / (double)progress->total : 1;
        size_t filled = (size_t)(share * BAR_WIDTH);

        buffer_add_string(&line, " [");
        buffer_add_repeated(&line, '#', filled);
        buffer_add_repeated(&line, '.', BAR_WIDTH - filled);
        buffer_printf(&line, "] %3d%%", (int)(share * 100));
    }
    fprintf(stderr, CLEAR_LINE "%s %s %s", buffer_string(&line), phrase_bytes(done).string,
            activity);
    buffer_release(&line);
}

struct progress progress_start(const char *name, uint64_t total)
{
    return (struct progress){name, total, is_capable_terminal(stderr), 0};
}

void progress_update(struct progress *progress, uint64_t done)
{
    if (progress->is_visible && clock_steady() >= progress->next_drawing) {
        draw(progress, done, "");
        progress->next_drawing = clock_steady() + DRAWING_INTERVAL;
    }
}

void progress_await(struct progress *progress, uint64_t done, const char *activity)
{
    if (progress->is_visible)
        draw(progress, done, activity);
}

void progress_end(struct progress *progress)
{
    if (progress->is_visible)
        fputs(CLEAR_LINE, stderr);
}
