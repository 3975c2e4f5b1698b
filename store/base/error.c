#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/slice.h"

static _Thread_local char message[ERROR_MESSAGE_MAX];

/* Sets the message to the formatted text plus `tail`. Either may refer to the old message. */
static void compose(const char *format, va_list arguments, const char *separator, const char *tail)
{
    char composed[ERROR_MESSAGE_MAX + 1];

    vsnprintf(composed, sizeof composed, format, arguments);
    size_t size = strlen(composed);
    snprintf(composed + size, sizeof composed - size, "%s%s", separator, tail);

    struct slice kept = slice_clip(slice_of(composed), sizeof message - 1);
    memcpy(message, kept.data, kept.size);
    message[kept.size] = '\0';
}

void error_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, "", "");
    va_end(arguments);
}

int error_system(const char *format, ...)
{
    int code = errno ? errno : EIO;
    char scratch[128];
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, ": ", strerror_r(code, scratch, sizeof scratch));
    va_end(arguments);
    return code;
}

void error_name(int code)
{
    char scratch[128];

    error_format("%s", strerror_r(code, scratch, sizeof scratch));
}

int error_prefix(int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(format, arguments, "", message);
    va_end(arguments);
    return code;
}

const char *error_message(void)
{
    return message;
}

void error_save(struct error *saved, int code)
{
    saved->code = code;
    memcpy(saved->message, message, strlen(message) + 1);
}

int error_restore(const struct error *saved)
{
    return error_set(saved->code, "%s", saved->message);
}
