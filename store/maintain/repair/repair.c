#include "maintain/repair/repair.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "storage/blob/source.h"

__attribute__((format(printf, 4, 0))) static void report(const struct repair *repair,
                                                         const struct table *table,
                                                         const char *lead, const char *format,
                                                         va_list arguments)
{
    char text[ERROR_MESSAGE_MAX];

    vsnprintf(text, sizeof text, format, arguments);
    job_report(&repair->job, "%s%s%s%s", lead,
               table ? slice_escape(slice_of(table->name)).string : "", table ? ": " : "", text);
}

void repair_note(const struct repair *repair, const struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(repair, table, "mended: ", format, arguments);
    va_end(arguments);
}

void repair_lose(struct repair *repair, const struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(repair, table, "lost: ", format, arguments);
    va_end(arguments);
    repair->losses++;
}

bool repair_has_gap(const struct repair *repair, enum keyspace space, uint64_t table)
{
    struct kv_key prefix;

    return gaps_touch(repair->gaps, kv_key_of(&prefix, space, table));
}

bool repair_lacks_source(const struct repair *repair, uint64_t source)
{
    struct kv_key kv_key;

    return source && (number_list_has(&repair->bad_sources, source) ||
                      kv_find(repair->store->db, kv_key_of(&kv_key, KEYSPACE_SOURCE, source)));
}
