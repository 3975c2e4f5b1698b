#include "alerts.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

enum {
    LINE_SIZE = 2 * ERROR_MESSAGE_MAX
};

static void write_line(const struct alerts *alerts, const char *line)
{
    syslog(LOG_WARNING, "%s", line);
    if (alerts->to_standard_error)
        fprintf(stderr, "upsertfs: %s\n", line);
}

static void take_line(void *alerts, struct slice line, size_t lost)
{
    if (lost > 0)
        write_line(alerts, "the log fell behind, and some lines were dropped");
    write_line(alerts, line.data);
}

/* Under systemd standard error may lead where syslog does, and each line would show twice. */
static bool standard_error_is_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat stream;
    char identity[48];

    if (!journal || fstat(STDERR_FILENO, &stream) < 0)
        return false;
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)stream.st_dev,
             (uintmax_t)stream.st_ino);
    return strcmp(journal, identity) == 0;
}

int alerts_init(struct alerts *alerts, bool in_foreground)
{
    openlog("upsertfs", LOG_PID, LOG_DAEMON);
    alerts->to_standard_error = in_foreground && !standard_error_is_journal();
    return queue_start(&alerts->queue, take_line, alerts);
}

void alerts_release(struct alerts *alerts)
{
    queue_stop(&alerts->queue);
    closelog();
}

void alerts_log(struct alerts *alerts, const char *format, ...)
{
    struct buffer shown = {0};
    char line[LINE_SIZE];
    va_list values;

    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    buffer_add_escaped(&shown, slice_of(line));
    queue_add(&alerts->queue, slice_of(buffer_string(&shown)));
    buffer_release(&shown);
}

static const char *value_of(const struct audit_line *line, const char *name)
{
    for (size_t i = 0; i < line->count; i++) {
        if (strcmp(line->names[i], name) == 0)
            return line->values[i];
    }
    return "";
}

void alerts_log_batch(struct alerts *alerts, const struct audit_line *line)
{
    const char *status = value_of(line, "status");

    if (strcmp(status, "held") == 0 || strcmp(status, "failed") == 0)
        alerts_log(alerts, "%s/%s: batch %s %s: %s", line->table, value_of(line, "file"),
                   value_of(line, "batch"), status, value_of(line, "message"));
    else if (strcmp(status, "overdue") == 0)
        alerts_log(alerts, "%s: overdue: %s", line->table, value_of(line, "message"));
}
