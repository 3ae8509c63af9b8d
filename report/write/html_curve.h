/* What the page needs to draw a family's time against its size. One thread. */
#ifndef KHOOK_REPORT_WRITE_HTML_CURVE_H
#define KHOOK_REPORT_WRITE_HTML_CURVE_H

#include "report/write/html_rows.h"

/* Adds "curve" to the open object of a row of grouping_family; page/curve.js reads it. */
void html_curve_write(struct html_writer *writer, const struct group *row);

#endif
