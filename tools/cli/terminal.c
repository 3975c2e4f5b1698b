#include "terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "base/buffer.h"

#define PLAIN "\033[0m"

bool is_capable_terminal(FILE *stream)
{
    const char *terminal = getenv("TERM");

    return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_styled(const char *style, const char *text)
{
    const char *no_colour = getenv("NO_COLOR");

    if (style && is_capable_terminal(stdout) && !(no_colour && no_colour[0]))
        printf("%s%s" PLAIN, style, text);
    else
        fputs(text, stdout);
}

/* Takes the first character, and gives the columns that it fills. */
static int take_character(struct slice *text)
{
    static bool has_locale;
    const size_t size = max(slice_character_size(*text), 1);
    wchar_t wide = 0;

    if (!has_locale)
        setlocale(LC_CTYPE, "C.UTF-8");
    has_locale = true;

    const int width = mbtowc(&wide, text->data, size) > 0 ? wcwidth(wide) : -1;
    *text = slice_after(*text, size);
    return width < 0 ? 2 : width;
}

int terminal_width(const char *text)
{
    int width = 0;

    for (struct slice rest = slice_of(text); rest.size;)
        width += take_character(&rest);
    return width;
}

/* How many bytes of the text fit in a width. */
static size_t count_fitting(struct slice text, int width)
{
    size_t size = 0;

    for (struct slice rest = text; rest.size && (width -= take_character(&rest)) >= 0;)
        size = text.size - rest.size;
    return size;
}

void print_cell(const char *style, const char *text, int width)
{
    struct buffer shown = {0};

    buffer_add_escaped(&shown, slice_of(text));
    if (terminal_width(buffer_string(&shown)) > width) {
        shown.size = count_fitting(buffer_slice(&shown), width - 3);
        buffer_add_string(&shown, "...");
    }
    print_styled(style, buffer_string(&shown));
    printf("%*s", width - terminal_width(buffer_string(&shown)), "");
    buffer_release(&shown);
}

void print_wrapped(const char *style, int indent, int hang, const char *text)
{
    struct buffer shown = {0};
    struct buffer line = {0};

    buffer_add_escaped(&shown, slice_of(text));
    for (struct slice rest = buffer_slice(&shown); rest.size; indent = hang) {
        const size_t fitting = count_fitting(rest, TERMINAL_COLUMNS - indent);
        const char *space = fitting < rest.size ? memrchr(rest.data, ' ', fitting + 1) : NULL;
        const size_t size = space ? (size_t)(space - rest.data) : fitting;

        buffer_set(&line, (struct slice){rest.data, size});
        printf("%*s", indent, "");
        print_styled(style, buffer_string(&line));
        putchar('\n');
        rest = slice_after(rest, size + (space != NULL));
    }
    buffer_release(&shown);
    buffer_release(&line);
}
