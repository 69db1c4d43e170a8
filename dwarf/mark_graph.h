/*
 * The lines of one copy of a function that have gcc's marks, and how control moves between them.
 *
 * The source is not at hand, but indentation and the moves give each line its gate: the statement
 * before it in its block, or the head of that block. Without a goto or a case, every path to a line
 * has passed its gate, that one's gate, and so on. For dwarf/ only.
 */
#ifndef DWARF_MARK_GRAPH_H
#define DWARF_MARK_GRAPH_H

#include "dwarf/body.h"

struct marked_line {
	uint64_t line;
	struct body_row *mark; /* its leftmost; NULL for the entry */
	uint32_t column;       /* of that mark */
	uint32_t indent;
	struct marked_line *head; /* the nearest line before it that is further left */
	struct marked_line *gate; /* or NULL */
	struct marked_line *last_exit;
	uint32_t exits;	    /* how many lines can follow it */
	bool is_under_head; /* by one step */
	/* It may be an `else if`, which not every path to the next statement passes. */
	bool is_head_only;
	bool is_looped_to;
	bool enters_block; /* control can go from it to the first line under it */
	bool leaves_block; /* and to outside the block that it is in */
	/* For the graph's user. */
	const struct marked_line *reached_from;
	const char *caveat;
};

struct mark_graph {
	struct marked_line *lines; /* in order; the first stands for the entry */
	size_t count;
};

/* Control can go from a mark of one line to this mark, and pass no other on the way. */
struct move {
	struct marked_line *from;
	struct marked_line *to;
	struct body_row *mark;
	uint32_t from_column;
};
struct move_vec VEC_OF(struct move);

/* The lines live as long as the body. The moves are in the order of their ends. */
struct sonde_error *mark_graph_build(struct body *body, struct instance *instance,
				     struct mark_graph *graph, struct move_vec *moves);

/* Or NULL. */
struct marked_line *mark_graph_line(const struct mark_graph *graph, uint64_t line);

/* Whether line is member, or comes later in the block that member is in. */
bool is_in_block_of(const struct marked_line *line, const struct marked_line *member);

#endif
