#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "command.h"
#include "terminal.h"

#define CLEAR_LINE "\r\033[K"
#define DRAWING_INTERVAL (CLOCK_SECOND / 10)

enum {
    PIECE_SIZE = 1 << 20,
    NAME_WIDTH = 24,
    BAR_WIDTH = 24,
};

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

int input_check(const char *path)
{
    struct stat file;

    if (is_standard_input(path))
        return 0;
    if (stat(path, &file) < 0 || access(path, R_OK) < 0)
        return error_system("%s", path);
    return S_ISDIR(file.st_mode) ? error_prefix(error_plain(EISDIR), "%s: ", path) : 0;
}

/* Fills the piece, unless the input ends first. */
static int read_piece(struct input *input)
{
    struct slice *piece = &input->piece;

    *piece = (struct slice){input->room, 0};
    while (piece->size < PIECE_SIZE) {
        ssize_t got = read(input->fd, input->room + piece->size, PIECE_SIZE - piece->size);

        if (got == 0)
            break;
        if (got < 0)
            return error_system("cannot read %s", input->label);
        piece->size += (size_t)got;
    }
    return 0;
}

int input_open(struct input *input, const char *path)
{
    *input = (struct input){is_standard_input(path) ? "standard input" : path};
    input->fd = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (input->fd < 0 || fstat(input->fd, &input->file) < 0)
        return error_system("%s", input->label);
    input->is_piped =
        is_standard_input(path) || strcmp(path, "/dev/stdin") == 0 || !S_ISREG(input->file.st_mode);
    input->room = memory_new(PIECE_SIZE);
    return input->room ? read_piece(input) : ENOMEM;
}

void input_close(struct input *input)
{
    if (input->fd >= 0)
        close(input->fd);
    memory_free(input->room);
}

/* Draws on standard error. Piped input has no known size, and so gets no bar. */
static void draw_progress(const struct input *input, uint64_t done, const char *activity)
{
    uint64_t total = (uint64_t)input->file.st_size;
    struct buffer line = {0};

    buffer_add_escaped(&line, slice_clip(slice_of(input->label), NAME_WIDTH));
    if (total > 0) {
        double share = done < total ? (double)done / (double)total : 1;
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

int input_copy(struct input *input, struct client *client, const char *table, const char *path)
{
    bool shows_progress = is_capable_terminal(stderr);
    uint64_t next_drawing = 0;
    struct client_file file;
    int code = client_open_file(client, table, path, CLIENT_WRITE, &file);

    if (code)
        return code;
    while (!code && input->piece.size > 0) {
        bool is_last = input->piece.size < PIECE_SIZE;

        code = client_write(&file, input->piece);
        if (shows_progress && clock_steady() >= next_drawing) {
            draw_progress(input, file.size, "");
            next_drawing = clock_steady() + DRAWING_INTERVAL;
        }
        input->piece.size = 0;
        if (!code && !is_last)
            code = read_piece(input);
    }
    if (!code && shows_progress)
        draw_progress(input, file.size, "committing");
    if (code)
        client_abandon(&file);
    else
        code = client_finish(&file);
    if (shows_progress)
        fputs(CLEAR_LINE, stderr);
    return code;
}
