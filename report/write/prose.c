#include "report/write/prose.h"

#include "report/base/text.h"

void prose_write(FILE *out, const struct style *style, enum prose_kind kind, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    if (style->format == OUTPUT_MARKDOWN) {
        fputs(kind == PROSE_HEADING ? "## " : "- ", out);
        text_write_markdown(out, buffer_text(&text));
        fputs(kind == PROSE_HEADING ? "\n\n" : "\n", out);
    } else {
        bool colored = style->color && kind != PROSE_PLAIN;
        if (colored)
            fputs(kind == PROSE_HEADING ? STYLE_BOLD : STYLE_YELLOW, out);
        text_write_wrapped(out, buffer_text(&text), style->width, "  ");
        fputs(colored ? STYLE_PLAIN : "", out);
    }
    buffer_free(&text);
}
