#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "command.h"
#include "converters.h"
#include "outcome.h"

#define CLEAR_LINE "\r\033[K"
#define DRAWING_INTERVAL (CLOCK_SECOND / 10)

enum {
    OPTION_PLAN,
    OPTION_SCHEMA,
    OPTION_NAME,
    OPTION_CONVERTERS,
    OPTION_CONVERTER_TIMEOUT,
};

enum {
    FIRST_FILE = 2, /* among the operands */
    PIECE_SIZE = 1 << 20,
    NAME_WIDTH = 24,
    BAR_WIDTH = 24,
};

struct load {
    struct client client;
    const char *table;
    const char *folder;
    const char *name; /* NULL: each file's own */
    char converters[PATH_MAX];
    struct store_options options;
    char *piece; /* PIECE_SIZE bytes */
};

struct input {
    const char *label;
    int fd;
    struct stat file;
};

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* Called for every file before the first is loaded, so that a mistyped name changes nothing. */
static int check_input(const char *path)
{
    struct stat file;

    if (is_standard_input(path))
        return 0;
    if (stat(path, &file) < 0 || access(path, R_OK) < 0)
        return error_system("%s", path);
    return S_ISDIR(file.st_mode) ? error_prefix(error_plain(EISDIR), "%s: ", path) : 0;
}

static int input_open(struct input *input, const char *path)
{
    input->label = is_standard_input(path) ? "standard input" : path;
    input->fd = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (input->fd < 0 || fstat(input->fd, &input->file) < 0)
        return error_system("%s", input->label);
    return 0;
}

/* Fills the piece, unless the input ends first. */
static int read_piece(struct load *load, struct input *input, struct slice *piece)
{
    *piece = (struct slice){load->piece, 0};
    while (piece->size < PIECE_SIZE) {
        ssize_t got = read(input->fd, load->piece + piece->size, PIECE_SIZE - piece->size);

        if (got == 0)
            break;
        if (got < 0)
            return error_system("cannot read %s", input->label);
        piece->size += (size_t)got;
    }
    return 0;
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

/* `piece` is the first, which has been read already. */
static int copy(struct load *load, struct input *input, struct slice piece, const char *path)
{
    bool shows_progress = is_capable_terminal(stderr);
    uint64_t next_drawing = 0;
    struct client_file file;
    int code = client_open_file(&load->client, load->table, path, CLIENT_WRITE, &file);

    if (code)
        return code;
    while (!code && piece.size > 0) {
        bool is_last = piece.size < PIECE_SIZE;

        code = client_write(&file, piece);
        if (shows_progress && clock_steady() >= next_drawing) {
            draw_progress(input, file.size, "");
            next_drawing = clock_steady() + DRAWING_INTERVAL;
        }
        piece.size = 0;
        if (!code && !is_last)
            code = read_piece(load, input, &piece);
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

static int deliver(struct load *load, struct input *input, struct slice piece, const char *path)
{
    struct delivery delivery = {&load->client, load->table, path, input->label, 0};
    struct error copying;
    int code = outcome_prepare(&delivery);

    if (code)
        return code;
    error_save(&copying, copy(load, input, piece, path));
    if (copying.code && copying.code != EBADMSG)
        return copying.code;

    code = outcome_report(&delivery);
    if (code == ENODATA && copying.code)
        return error_restore(&copying);
    if (code == ENODATA)
        error_format("%s was stored as %s/%s but not loaded: it awaits its done_marker, or that "
                     "is not a data file's name (give it one with --name)",
                     input->label, load->table, path);
    return code;
}

static int read_definition(struct load *load, struct buffer *text)
{
    struct client_file file;

    int code = client_open_file(&load->client, load->table, "schema.sql", CLIENT_READ, &file);
    if (code)
        return code;

    char *room = buffer_reserve(text, file.size + 1);
    code = room ? client_read(&file, room, file.size, 0) : ENOMEM;
    text->size = code ? 0 : file.size;
    client_finish(&file);
    return code;
}

/*
 * Adds the name to deliver under. Piped input gets a timestamped name, because an append-only table
 * would take a second delivery at the same path for a retry.
 */
static void add_name(struct load *load, const char *path, const struct input *input,
                     struct buffer *out)
{
    const char *slash = strrchr(path, '/');

    if (load->name) {
        buffer_add_string(out, load->name);
    } else if (is_standard_input(path) || strcmp(path, "/dev/stdin") == 0 ||
               !S_ISREG(input->file.st_mode)) {
        struct clock_text now = clock_format(clock_now());
        struct buffer definition = {0};

        buffer_add_string(out, "stdin-");
        for (const char *at = now.string; *at; at++)
            buffer_add(out, at, *at != ':' && *at != '-');
        read_definition(load, &definition);
        buffer_add_string(out, definition_text_suffix(buffer_slice(&definition)));
        buffer_release(&definition);
    } else {
        buffer_add_string(out, slash ? slash + 1 : path);
    }
}

/* Opening the target would empty the input. */
static int check_not_itself(const struct load *load, const struct input *input, const char *target)
{
    char path[PATH_MAX];
    struct stat file;

    if (load->client.store ||
        snprintf(path, sizeof path, "%s/%s/%s", load->client.mountpoint, load->table, target) >=
            PATH_MAX ||
        stat(path, &file) < 0 || file.st_dev != input->file.st_dev ||
        file.st_ino != input->file.st_ino)
        return 0;
    return error_set(EINVAL, "%s is already %s/%s", input->label, load->table, target);
}

static int load_file(struct load *load, const char *path)
{
    struct buffer target = {0};
    struct input input = {0};
    struct slice piece = {0};
    int code = input_open(&input, path);

    buffer_printf(&target, "%s/", load->folder);
    add_name(load, path, &input, &target);
    buffer_string(&target);
    if (!code)
        code = buffer_status(&target);
    if (!code)
        code = check_not_itself(load, &input, target.data);
    if (!code)
        code = read_piece(load, &input, &piece);
    if (!code && piece.size > 0) {
        code = deliver(load, &input, piece, target.data);
    } else if (!code) {
        print_escaped(stdout, slice_of(input.label));
        puts(": empty, so there is no batch");
    }
    close(input.fd);
    buffer_release(&target);
    return code;
}

static bool is_defined_as(struct load *load, struct slice definition)
{
    struct buffer present = {0};
    const bool is_same =
        read_definition(load, &present) == 0 && slice_equal(buffer_slice(&present), definition);

    buffer_release(&present);
    return is_same;
}

/* A table that was made for a definition is removed again if that turns out to be bad. */
static int define_table(struct load *load, struct input *input, struct slice definition)
{
    struct error failure;
    int code = client_find_table(&load->client, load->table);
    bool is_new = code == ENOENT;

    if (is_new)
        code = client_make_table(&load->client, load->table);
    if (code || is_defined_as(load, definition))
        return code;
    error_save(&failure, deliver(load, input, definition, "schema.sql"));
    if (failure.code && is_new)
        client_remove_table(&load->client, load->table);
    return error_restore(&failure);
}

static int load_schema(struct load *load, const char *path)
{
    struct input input = {0};
    struct slice definition = {0};
    int code = input_open(&input, path);

    if (!code)
        code = read_piece(load, &input, &definition);
    if (!code && definition.size == 0)
        code = error_set(EBADMSG, "%s is empty; it should hold a definition like PRIMARY KEY id",
                         input.label);
    if (!code)
        code = define_table(load, &input, definition);
    close(input.fd);
    return code;
}

static int check_usage(const struct invocation *invocation)
{
    const char *name = invocation->options[OPTION_NAME];
    size_t files = invocation->operand_count - FIRST_FILE;

    if (files == 0 && !invocation->options[OPTION_SCHEMA])
        return error_set(EINVAL, "load: FILE is missing; - stands for standard input");
    if (name && files != 1)
        return error_set(EINVAL, "load: --name needs exactly one FILE");
    if (name && (!name[0] || strchr(name, '/')))
        return error_set(EINVAL, "load: --name needs a file's name, and \"%s\" is not one", name);
    return 0;
}

static int load_all(struct load *load, const struct invocation *invocation)
{
    const char *schema = invocation->options[OPTION_SCHEMA];
    int code = schema ? check_input(schema) : 0;

    for (size_t i = FIRST_FILE; !code && i < invocation->operand_count; i++)
        code = check_input(invocation->operands[i]);
    if (!code)
        code = client_open_with(&load->client, invocation->operands[0],
                                schema ? CLIENT_CREATE : CLIENT_WRITE, load->options);
    if (!code && load->options.converters && !load->client.store)
        fputs("upsertfs: the store is mounted, so the mount's converters run, and not those of "
              "--converters\n",
              stderr);
    if (code)
        return code;

    code = schema ? load_schema(load, schema) : client_find_table(&load->client, load->table);
    if (code == ENOENT && !schema)
        error_format("%s; --schema FILE would create it", error_message());
    /* Files come in order, so none may overtake one that was not applied. */
    for (size_t i = FIRST_FILE; !code && i < invocation->operand_count; i++) {
        size_t later = invocation->operand_count - i - 1;

        code = load_file(load, invocation->operands[i]);
        if (code && later > 0)
            error_format("%s (%s not loaded)", error_message(),
                         phrase_count(later, "later file was", "later files were").string);
    }
    return code;
}

static int take_converters(struct load *load, const struct invocation *invocation)
{
    const char *folder = invocation->options[OPTION_CONVERTERS];
    const char *timeout = invocation->options[OPTION_CONVERTER_TIMEOUT];
    int code = folder ? converters_find(folder, load->converters) : 0;

    load->options.converters = folder ? load->converters : NULL;
    return code || !timeout ? code
                            : converters_read_timeout(timeout, &load->options.converter_timeout);
}

static enum exit_status run(const struct invocation *invocation)
{
    /* A shell that completes a table's name adds a slash. */
    char *table = invocation->operands[1];
    if (strlen(table) > 1 && slice_ends_with(slice_of(table), "/"))
        table[strlen(table) - 1] = '\0';

    struct load load = {
        .table = table,
        .folder = invocation->options[OPTION_PLAN] ? "review" : "staging",
        .name = invocation->options[OPTION_NAME],
    };
    if (check_usage(invocation) || take_converters(&load, invocation))
        return complain(EXIT_USAGE);

    load.piece = memory_new(PIECE_SIZE);
    enum exit_status status = conclude(load.piece ? load_all(&load, invocation) : ENOMEM);
    client_close(&load.client);
    memory_free(load.piece);
    return status;
}

const struct verb load_verb = {
    .name = "load",
    .operands = {"STORE", "TABLE"},
    .more_operands = "FILE...",
    .summary = "deliver files, mounted or not",
    .details = "Delivers each FILE to the table's staging/ as one batch, and prints its counts\n"
               "and first rejects. A FILE of - is standard input. Stops, with status 1, at a file\n"
               "that is held or fails. The store need not be mounted, and FUSE is not needed.",
    .example = "upsertfs load ~/store customers monday.csv --schema customers.sql",
    .options =
        {
            [OPTION_PLAN] = {.name = "plan", .help = "deliver to review/: plan, and change no row"},
            [OPTION_SCHEMA] = {.name = "schema",
                               .value = "FILE",
                               .help = "define the table; creates it and the store if need be"},
            [OPTION_NAME] = {.name = "name",
                             .value = "NAME",
                             .help = "deliver the one FILE under this name"},
            [OPTION_CONVERTERS] = {.name = "converters",
                                   .value = "DIR",
                                   .help = "the programs that the option convert may name"},
            [OPTION_CONVERTER_TIMEOUT] = {.name = "converter-timeout",
                                          .value = "SECONDS",
                                          .help = "how long each may take"},
        },
    .run = run,
};
