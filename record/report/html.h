/* One self-contained page: no script, and nothing that is fetched. Tables go between these. */
#ifndef RECORD_REPORT_HTML_H
#define RECORD_REPORT_HTML_H

#include "record/report/table.h"
#include "record/report/totals.h"

void html_begin_page(struct output *output, const struct totals *totals,
		     const struct sonde_summary *summary);
void html_end_page(struct output *output);

#endif
