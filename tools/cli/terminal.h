/* Prints for people: with colour on a terminal, unless NO_COLOR is set, and within 80 columns. */
#ifndef TOOLS_CLI_TERMINAL_H
#define TOOLS_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"

enum {
    TERMINAL_COLUMNS = 80
};

/* Whether the stream is a terminal that can do more than print lines. */
bool is_capable_terminal(FILE *stream);

/* These two take text that is safe to print. `style` may be NULL. */
void print_styled(const char *style, const char *text);
int terminal_width(const char *text);

/* These two take anybody's text. This one cuts it or pads it to a width. */
void print_cell(const char *style, const char *text, int width);

/* Prints whole lines, broken at spaces. Those after the first are indented by `hang`. */
void print_wrapped(const char *style, int indent, int hang, const char *text);

#endif
