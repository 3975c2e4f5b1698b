#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "command.h"
#include "progress_bar.h"

enum {
    PIECE_SIZE = 1 << 20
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

/* Piped input has no known size, and so gets no bar. */
static void draw_progress(const struct input *input, uint64_t done, const char *activity)
{
    char note[sizeof(struct phrase) + 16];

    snprintf(note, sizeof note, "%s %s", phrase_bytes(done).string, activity);
    progress_bar_draw(slice_of(input->label), done, (uint64_t)input->file.st_size, note);
}

int input_copy(struct input *input, struct client *client, const char *table, const char *path)
{
    struct client_file file;
    int code = client_open_file(client, table, path, CLIENT_WRITE, &file);

    if (code)
        return code;
    while (!code && input->piece.size > 0) {
        bool is_last = input->piece.size < PIECE_SIZE;

        code = client_write(&file, input->piece);
        draw_progress(input, file.size, "");
        input->piece.size = 0;
        if (!code && !is_last)
            code = read_piece(input);
    }
    progress_bar_clear();
    if (!code)
        draw_progress(input, file.size, "committing");
    if (code)
        client_abandon(&file);
    else
        code = client_finish(&file);
    progress_bar_clear();
    return code;
}
