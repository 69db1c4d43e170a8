#include "tests/unit/support/describe.h"

#include <inttypes.h>

static const char *const operators[] = {
	[EXPR_ADD] = "+",
	[EXPR_SUBTRACT] = "-",
	[EXPR_MULTIPLY] = "*",
	[EXPR_DIVIDE] = "/",
	[EXPR_DIVIDE_UNSIGNED] = "/u",
	[EXPR_MODULO] = "%",
	[EXPR_MODULO_UNSIGNED] = "%u",
	[EXPR_AND] = "&",
	[EXPR_OR] = "|",
	[EXPR_XOR] = "^",
	[EXPR_SHIFT_LEFT] = "<<",
	[EXPR_SHIFT_RIGHT] = ">>",
	[EXPR_SHIFT_RIGHT_SIGNED] = ">>s",
	[EXPR_EQUAL] = "==",
	[EXPR_LESS] = "<",
	[EXPR_LESS_UNSIGNED] = "<u",
	[EXPR_SELECT] = "?",
};

void describe_expr(const struct expr *expr, struct text *text)
{
	if (expr->text) {
		text_printf(text, "<%s>", expr->text);
	} else if (!expr->operands[0]) {
		text_printf(text, "%s%" PRId64, expr->kind == EXPR_CONSTANT ? "" : "r",
			    (int64_t)expr->value);
	} else if (!expr->operands[1]) {
		text_add(text, expr->kind == EXPR_LOAD ? "[" : "signed[");
		describe_expr(expr->operands[0], text);
		text_printf(text, "]%" PRIu64, expr->value);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(expr->operands) && expr->operands[i]; i++) {
			text_add(text, i == 0 ? "(" : i == 1 ? operators[expr->kind] : ":");
			describe_expr(expr->operands[i], text);
		}
		text_add(text, ")");
	}
}

void describe_location(struct location location, struct text *text)
{
	for (size_t i = 0; i < location.count; i++) {
		const struct piece *piece = &location.pieces[i];

		text_printf(text, "%s%s", i ? " " : "", piece->kind == PIECE_MEMORY ? "*" : "");
		if (piece->expr)
			describe_expr(piece->expr, text);
		else if (piece->reason)
			text_printf(text, "<%s>", piece->reason);
		else
			text_add(text, "bytes");
		if (piece->bit_offset)
			text_printf(text, ">>%" PRIu64, piece->bit_offset);
		if (piece->bit_size != WHOLE_OBJECT)
			text_printf(text, ":%" PRIu64, piece->bit_size);
	}
}
