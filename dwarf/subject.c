#include "dwarf/subject.h"

bool subject_has_row(const struct subject *subject, struct body_row *row)
{
	struct source_position position;

	if (!row->position.line ||
	    !body_row_position_in(subject->body, row, subject->instance, &position))
		return false;
	if (subject->extent == EXTENT_INSTANCE)
		return true;
	/* A call among the arguments of a macro has a column of its own. */
	return subject->extent == EXTENT_LINE ||
			       body_row_owner(subject->body, row) != subject->instance
		       ? same_line(position, subject->position)
		       : same_position(position, subject->position);
}

struct sonde_error *subject_add_start(const struct subject *subject, const struct body_row *row,
				      const char *caveat)
{
	const struct body *body = subject->body;
	struct code_point point;

	TRY(instance_point(body, subject->instance, row->address, subject->position, &point));
	point.view = subject->style == ROWS_MARK_STATEMENTS ? row->view : LAST_VIEW;
	point.caveat = caveat;
	point.statement_end = body_statement_end(body, row);
	return VEC_PUSH(subject->points, point);
}
