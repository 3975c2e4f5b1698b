#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "command.h"
#include "converters.h"
#include "input.h"
#include "outcome.h"
#include "together.h"

enum {
    OPTION_PLAN,
    OPTION_SCHEMA,
    OPTION_NAME,
    OPTION_TOGETHER,
    OPTION_CONVERTERS,
    OPTION_CONVERTER_TIMEOUT,
};

enum {
    FIRST_FILE = 2, /* among the operands */
};

struct load {
    struct client client;
    const char *table;
    const char *folder;
    const char *name; /* NULL: each file's own */
    char converters[PATH_MAX];
    struct store_options options;
};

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

static bool settles(struct load *load)
{
    struct buffer definition = {0};
    const bool has_option = read_definition(load, &definition) == 0 &&
                            definition_text_settles(buffer_slice(&definition));

    buffer_release(&definition);
    return has_option;
}

/* A table with the option settle would wait, unless the file comes by a rename. */
static int copy_in(struct load *load, struct input *input, const char *path)
{
    char hidden[64];
    struct error outcome;

    if (!strchr(path, '/') || !settles(load))
        return input_copy(input, &load->client, load->table, path);
    snprintf(hidden, sizeof hidden, "%s/.load-%" PRIu64, load->folder, clock_now());

    const int code = input_copy(input, &load->client, load->table, hidden);
    error_save(&outcome, code ? code : client_rename(&load->client, load->table, hidden, path));
    if (code)
        client_remove(&load->client, load->table, hidden, false);
    return error_restore(&outcome);
}

static int deliver(struct load *load, struct input *input, const char *path)
{
    struct delivery delivery = {&load->client, load->table, path, input->label, 0};
    struct error copying;
    int code = outcome_prepare(&delivery);

    if (code)
        return code;
    error_save(&copying, copy_in(load, input, path));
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

/* A name of its own, because an append-only table would take a second delivery there for a retry.
 */
static void add_timestamped_name(const char *stem, struct buffer *out)
{
    const struct clock_text now = clock_format(clock_now());

    buffer_add_string(out, stem);
    for (const char *at = now.string; *at; at++)
        buffer_add(out, at, *at != ':' && *at != '-');
}

static void add_name(struct load *load, const char *path, const struct input *input,
                     struct buffer *out)
{
    if (load->name) {
        buffer_add_string(out, load->name);
    } else if (input->is_piped) {
        struct buffer definition = {0};

        add_timestamped_name("stdin-", out);
        read_definition(load, &definition);
        buffer_add_string(out, definition_text_suffix(buffer_slice(&definition)));
        buffer_release(&definition);
    } else {
        buffer_add_string(out, basename(path));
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
    struct input input;
    int code = input_open(&input, path);

    buffer_printf(&target, "%s/", load->folder);
    add_name(load, path, &input, &target);
    buffer_string(&target);
    if (!code)
        code = buffer_status(&target);
    if (!code)
        code = check_not_itself(load, &input, target.data);
    if (!code && input.piece.size > 0) {
        code = deliver(load, &input, target.data);
    } else if (!code) {
        print_escaped(stdout, slice_of(input.label));
        puts(": empty, so there is no batch");
    }
    input_close(&input);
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
static int define_table(struct load *load, struct input *input)
{
    struct error failure;
    int code = client_find_table(&load->client, load->table);
    bool is_new = code == ENOENT;

    if (is_new)
        code = client_make_table(&load->client, load->table);
    if (code || is_defined_as(load, input->piece))
        return code;
    error_save(&failure, deliver(load, input, "schema.sql"));
    if (failure.code && is_new)
        client_remove_table(&load->client, load->table);
    return error_restore(&failure);
}

static int load_schema(struct load *load, const char *path)
{
    struct input input;
    int code = input_open(&input, path);

    if (!code && input.piece.size == 0)
        code = error_set(EBADMSG, "%s is empty; it should hold a definition like PRIMARY KEY id",
                         input.label);
    if (!code)
        code = define_table(load, &input);
    input_close(&input);
    return code;
}

static int check_usage(const struct invocation *invocation)
{
    const char *name = invocation->options[OPTION_NAME];
    size_t files = invocation->operand_count - FIRST_FILE;

    if (files == 0 && !invocation->options[OPTION_SCHEMA])
        return error_set(EINVAL, "load: FILE is missing; - stands for standard input");
    if (name && files != 1 && !invocation->options[OPTION_TOGETHER])
        return error_set(EINVAL, "load: --name needs exactly one FILE, or --together");
    if (name && invocation->options[OPTION_TOGETHER] && strchr("._", name[0]))
        return error_set(EINVAL, "load: a directory whose --name starts with . or _ is not loaded");
    if (name && (!name[0] || strchr(name, '/')))
        return error_set(EINVAL, "load: --name needs a file's name, and \"%s\" is not one", name);
    return invocation->options[OPTION_TOGETHER]
               ? together_check_names(invocation->operands + FIRST_FILE, files)
               : 0;
}

static int load_together(struct load *load, char *const *paths, size_t count)
{
    struct buffer target = {0};

    buffer_printf(&target, "%s/%s", load->folder, load->name ? load->name : "");
    if (!load->name)
        add_timestamped_name("together-", &target);

    const struct phrase label = phrase_count(count, "file", "files");
    struct delivery delivery = {&load->client, load->table, buffer_string(&target), label.string};
    const int code =
        target.failed ? buffer_status(&target) : together_deliver(&delivery, paths, count);
    buffer_release(&target);
    return code;
}

static int load_all(struct load *load, const struct invocation *invocation)
{
    const char *schema = invocation->options[OPTION_SCHEMA];
    /* Every name is checked before anything is loaded, so that a mistyped one changes nothing. */
    int code = schema ? input_check(schema) : 0;

    for (size_t i = FIRST_FILE; !code && i < invocation->operand_count; i++)
        code = input_check(invocation->operands[i]);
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
    if (!code && invocation->options[OPTION_TOGETHER] && invocation->operand_count > FIRST_FILE)
        return load_together(load, invocation->operands + FIRST_FILE,
                             invocation->operand_count - FIRST_FILE);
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

    enum exit_status status = conclude(load_all(&load, invocation));
    client_close(&load.client);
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
                             .help = "deliver the one FILE, or the directory, by this name"},
            [OPTION_TOGETHER] = {.name = "together",
                                 .help = "deliver all the files as one batch, in name order"},
            [OPTION_CONVERTERS] = {.name = "converters",
                                   .value = "DIR",
                                   .help = "the programs that the option convert may name"},
            [OPTION_CONVERTER_TIMEOUT] = {.name = "converter-timeout",
                                          .value = "SECONDS",
                                          .help = "how long each may take"},
        },
    .run = run,
};
