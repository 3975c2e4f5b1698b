/* The upsertfs command: finds the verb and runs it. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "base/thresholds.h"
#include "command.h"

static const struct verb *const verbs[] = {
    &mount_verb,   &unmount_verb, &load_verb,   &plan_verb,   &suggest_verb,
    &cat_verb,     &status_verb,  &check_verb,  &backup_verb, &compact_verb,
    &upgrade_verb, &erase_verb,   &repair_verb,
};

static void show_help(FILE *stream)
{
    fputs("Usage: upsertfs COMMAND ...\n\n"
          "A filesystem in which each table is a directory. CSV rows written to a table's\n"
          "staging/ are cleaned, deduplicated and upserted; current.csv has one row per key.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        struct buffer synopsis = {0};

        verb_add_synopsis(verbs[i], &synopsis);
        fprintf(stream, "  %-26s %s\n", buffer_string(&synopsis), verbs[i]->summary);
        buffer_release(&synopsis);
    }
    fputs("\nupsertfs COMMAND --help tells more, and upsertfs --version gives the version.\n\n"
          "Example:\n"
          "  upsertfs mount ~/store ~/tables\n"
          "  mkdir ~/tables/customers && cd ~/tables/customers\n"
          "  echo 'PRIMARY KEY customer_id' > schema.sql\n"
          "  cp ~/monday.csv staging/ && cat current.csv\n",
          stream);
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
    }
    return NULL;
}

static enum exit_status refuse_verb(const char *word)
{
    struct suggestion suggestion = {.word = slice_of(word)};
    const char *kind = word[0] == '-' ? "option" : "command";

    suggestion_consider(&suggestion, "--help");
    suggestion_consider(&suggestion, "--version");
    /* Backwards, so that "umount" is taken for "unmount". */
    for (size_t i = COUNT_OF(verbs); i-- > 0;)
        suggestion_consider(&suggestion, verbs[i]->name);
    if (suggestion.best.size > 0)
        error_format("unknown %s \"%s\" (did you mean %s?)", kind, word, suggestion.best.data);
    else
        error_format("unknown %s \"%s\"; see upsertfs --help", kind, word);
    return complain(EXIT_USAGE);
}

static enum exit_status help(const char *topic)
{
    if (!topic)
        show_help(stdout);
    else if (find_verb(topic))
        verb_show_help(find_verb(topic));
    else
        return refuse_verb(topic);
    return EXIT_DONE;
}

static enum exit_status run(int count, char **words)
{
    if (slice_starts_with(slice_of(program_invocation_short_name), "mount."))
        return verb_run(&mount_helper_verb, count, words);
    if (count < 2) {
        show_help(stderr);
        return EXIT_USAGE;
    }

    const char *first = words[1];
    if (find_verb(first))
        return verb_run(find_verb(first), count - 1, words + 1);
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0)
        return help(words[2]);
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("upsertfs " UPSERTFS_VERSION);
        return EXIT_DONE;
    }
    /* This is how mount.fuse3 calls: upsertfs STORE MOUNTPOINT -o OPTIONS. */
    if (count == 5 && strcmp(words[3], "-o") == 0)
        return verb_run(&mount_helper_verb, count, words);
    return refuse_verb(first);
}

static void prepare_process(void)
{
    struct rlimit files;
    int spare = 0;

    /* If a standard stream is closed, a file of the store must not take its number. */
    do
        spare = open("/dev/null", O_RDWR);
    while (spare >= 0 && spare <= STDERR_FILENO);
    close(spare);

    /* Every open file of a mount costs a descriptor here. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGXFSZ, SIG_IGN);

    /* Left to itself, glibc keeps what a large load has freed, in an arena for each thread. */
    mallopt(M_ARENA_MAX, 4);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

int main(int count, char **words)
{
    prepare_process();

    int code = thresholds_read_environment();
    enum exit_status status = code ? conclude(code) : run(count, words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE)
        status = conclude(error_system("cannot write to standard output"));
    return (int)status;
}
