#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/slice.h"

static _Thread_local struct error last;

enum error_kind error_kind_of(int code)
{
    switch (code) {
    case 0:
        return ERROR_NONE;
    case EBADMSG:
        return ERROR_INPUT;
    case EUCLEAN:
        return ERROR_DAMAGE;
    case EIO:
    case ENOSPC:
    case EDQUOT:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
        return ERROR_SYSTEM;
    default:
        return ERROR_REQUEST;
    }
}

/* Sets the message to the formatted text plus `tail`. Either may refer to the old message. */
static void compose(const char *format, va_list arguments, const char *separator, const char *tail)
{
    char composed[ERROR_MESSAGE_MAX + 1];

    vsnprintf(composed, sizeof composed, format, arguments);
    size_t size = strlen(composed);
    snprintf(composed + size, sizeof composed - size, "%s%s", separator, tail);

    struct slice kept = slice_clip(slice_of(composed), sizeof last.message - 1);
    memcpy(last.message, kept.data, kept.size);
    last.message[kept.size] = '\0';
    last.place = (struct error_place){0, 0};
    last.cause_offset = 0;
}

void error_format_at(struct error_place place, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, "", "");
    va_end(arguments);
    if (!place.line)
        return;

    char lead[64];
    if (place.column)
        snprintf(lead, sizeof lead, "line %" PRIu64 ", column %" PRIu64 ": ", place.line,
                 place.column);
    else
        snprintf(lead, sizeof lead, "line %" PRIu64 ": ", place.line);
    error_prefix(0, "%s", lead);
    last.place = place;
    last.cause_offset = strlen(lead);
}

int error_system(const char *format, ...)
{
    int code = errno && errno != EBADMSG ? errno : EIO;
    char scratch[128];
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, ": ", strerror_r(code, scratch, sizeof scratch));
    va_end(arguments);
    return code;
}

void error_set_default_message(int code)
{
    char scratch[128];

    error_format("%s", strerror_r(code, scratch, sizeof scratch));
}

int error_prefix(int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, "", last.message);
    va_end(arguments);
    return code;
}

int error_in_file(int code, const char *name)
{
    return error_prefix(code, "%s%s", name, last.place.line ? " " : ": ");
}

const char *error_message(void)
{
    return last.message;
}

static void copy(struct error *to, const struct error *from)
{
    memcpy(to, from, offsetof(struct error, message) + strlen(from->message) + 1);
}

void error_save(struct error *saved, int code)
{
    copy(saved, &last);
    saved->code = code;
    saved->kind = error_kind_of(code);
}

int error_restore(const struct error *saved)
{
    copy(&last, saved);
    return saved->code;
}
