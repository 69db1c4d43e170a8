/*
 * What the writer and the reader of the stored form share. An event is
 *
 *	{"spec", "fields": [NAME...], "shapes": [...], "values": [...], "sites": [...]}
 *
 * A site's arguments name values by their place in "values", and a value its shape likewise, so
 * that what a thousand sites have in common is stored once. Zeros, falses and NULLs are left out.
 * An expression is a flat list in prefix order: ["add", "field", 0, 8]; a lone number is a
 *constant.
 */
#ifndef VALUE_RECIPE_STORED_H
#define VALUE_RECIPE_STORED_H

#include "value/recipe_parts.h"

/* NULL for the kinds that planning has replaced. */
static const char *const stored_expr_kinds[] = {
	[EXPR_UNAVAILABLE] = "unavailable",
	[EXPR_FIELD] = "field",
	[EXPR_SIGN_EXTEND] = "extend",
	[EXPR_SELECT] = "select",
	[EXPR_ADD] = "add",
	[EXPR_SUBTRACT] = "sub",
	[EXPR_MULTIPLY] = "mul",
	[EXPR_DIVIDE] = "div",
	[EXPR_DIVIDE_UNSIGNED] = "udiv",
	[EXPR_MODULO] = "mod",
	[EXPR_MODULO_UNSIGNED] = "umod",
	[EXPR_AND] = "and",
	[EXPR_OR] = "or",
	[EXPR_XOR] = "xor",
	[EXPR_SHIFT_LEFT] = "shl",
	[EXPR_SHIFT_RIGHT] = "shr",
	[EXPR_SHIFT_RIGHT_SIGNED] = "sar",
	[EXPR_EQUAL] = "eq",
	[EXPR_LESS] = "lt",
	[EXPR_LESS_UNSIGNED] = "ult",
};

static const char *const stored_shape_kinds[] = {
	[SHAPE_UNAVAILABLE] = "unavailable",
	[SHAPE_INTEGER] = "integer",
	[SHAPE_BIG_ENDIAN] = "big-endian",
	[SHAPE_BOOL] = "bool",
	[SHAPE_FLOAT] = "float",
	[SHAPE_POINTER] = "pointer",
	[SHAPE_ENUM] = "enum",
	[SHAPE_IP_ADDRESS] = "ip",
	[SHAPE_CHARACTERS] = "characters",
	[SHAPE_STRING] = "string",
	[SHAPE_STRUCT] = "struct",
	[SHAPE_ARRAY] = "array",
	[SHAPE_LIST] = "list",
};

static const char *const stored_displays[] = {
	[SONDE_DISPLAY_HEX] = "hex",
	[SONDE_DISPLAY_CHAR] = "char",
	[SONDE_DISPLAY_ERRNO] = "errno",
	[SONDE_DISPLAY_SYMBOL] = "symbol",
};

static const char *const stored_roles[] = {
	[ROLE_RETURN] = "return",
	[ROLE_CALL_ENTRY] = "call-entry",
	[ROLE_CALL_RETURN] = "call-return",
};

#endif
