#include "value/wide_number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

typedef unsigned __int128 uint128;

struct float_format {
	unsigned int bit_size;
	unsigned int exponent_bits;
	bool has_integer_bit; /* x87 stores the leading one that the others imply */
};

static const struct float_format float_formats[] = {
	{ 16, 5, false }, { 32, 8, false }, { 64, 11, false }, { 80, 15, true }, { 128, 15, false },
};

static const struct float_format *float_format_of(uint64_t bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(float_formats); i++)
		if (float_formats[i].bit_size == bits)
			return &float_formats[i];
	return nullptr;
}

bool is_float_size(uint64_t bits)
{
	return float_format_of(bits) != nullptr;
}

static uint128 join(struct wide_bits bits)
{
	return (uint128)bits.high << 64 | bits.low;
}

/* By arithmetic, since the target's long double need not be this machine's. */
static long double decode_float(uint128 bits, const struct float_format *format)
{
	unsigned int stored = format->bit_size - 1 - format->exponent_bits;
	unsigned int fraction_bits = stored - format->has_integer_bit;
	int largest = (1 << format->exponent_bits) - 1;
	int exponent = (int)(bits >> stored) & largest;
	uint128 one = (uint128)1 << fraction_bits, fraction = bits & (one - 1);
	long double magnitude;

	if (exponent == largest)
		magnitude = fraction ? NAN : INFINITY;
	else
		magnitude = ldexpl((long double)(exponent ? fraction | one : fraction),
				   MAX(exponent, 1) - largest / 2 - (int)fraction_bits);
	return bits >> (format->bit_size - 1) & 1 ? -magnitude : magnitude;
}

static bool reads_back(const char *digits, long double real, size_t size)
{
	if (size <= sizeof(float))
		return strtof(digits, nullptr) == real;
	return (size == sizeof(double) ? strtod(digits, nullptr) : strtold(digits, nullptr)) ==
	       real;
}

void text_add_real(struct text *text, long double real, size_t size)
{
	int precision = size <= sizeof(float) ? FLT_DIG : DBL_DIG;
	char digits[64];

	do
		snprintf(digits, sizeof(digits), "%.*Lg", precision, real);
	while (!reads_back(digits, real, size) && precision++ < LDBL_DECIMAL_DIG);
	/* The program around the library may have chosen a locale with a decimal comma. */
	char *comma = strchr(digits, ',');
	if (comma)
		*comma = '.';
	text_add(text, digits);
	if (!strpbrk(digits, ".e"))
		text_add(text, ".0");
}

static struct sonde_error *keep_digits(struct text *digits, struct arena *scratch,
				       struct sonde_value *value)
{
	value->text = text_keep(digits, scratch);
	value->length = digits->length;
	TRY_ALLOC(value->text);
	return nullptr;
}

struct sonde_error *value_from_float(struct wide_bits bits, unsigned int bit_size,
				     struct arena *scratch, struct sonde_value *value)
{
	long double real = decode_float(join(bits), float_format_of(bit_size));
	AUTO_TEXT struct text digits = {};

	value->kind = SONDE_VALUE_FLOAT;
	value->as.real = (double)real;
	if (!isfinite(real) || bit_size <= 64)
		return nullptr;
	text_add_real(&digits, real, sizeof(long double));
	return keep_digits(&digits, scratch, value);
}

static void add_decimal(struct text *text, uint128 number)
{
	if (number >= 10)
		add_decimal(text, number / 10);
	text_add_char(text, (char)('0' + number % 10));
}

struct sonde_error *value_from_wide_integer(struct wide_bits bits, unsigned int bit_size,
					    bool is_signed, struct arena *scratch,
					    struct sonde_value *value)
{
	AUTO_TEXT struct text digits = {};

	if (is_signed)
		bits.high = (uint64_t)sign_extend(bits.high, bit_size - 64);
	bool negative = is_signed && (int64_t)bits.high < 0;
	if (negative ? bits.high == UINT64_MAX && (int64_t)bits.low < 0 : !bits.high) {
		value->kind = negative ? SONDE_VALUE_SIGNED : SONDE_VALUE_UNSIGNED;
		value->as.bits = bits.low;
		return nullptr;
	}
	uint128 magnitude = negative ? -join(bits) : join(bits);

	value->kind = SONDE_VALUE_FLOAT;
	value->as.real = negative ? -(double)magnitude : (double)magnitude;
	if (negative)
		text_add_char(&digits, '-');
	add_decimal(&digits, magnitude);
	return keep_digits(&digits, scratch, value);
}
