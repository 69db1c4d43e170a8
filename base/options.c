#include "base/options.h"

#include "base/util.h"

struct sonde_error *options_copy(void *known, size_t known_size, const void *given)
{
	size_t size = 0;

	if (given) {
		memcpy(&size, given, sizeof(size));
		if (size < sizeof(size))
			return sonde_error_new(SONDE_ERROR_USAGE,
					       "an options struct must start with its size");
	}
	for (size_t i = known_size; i < size; i++)
		if (((const uint8_t *)given)[i])
			return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					       "an option is set that libsonde %s does not know",
					       sonde_version());
	memset(known, 0, known_size);
	if (given)
		memcpy(known, given, MIN(size, known_size));
	memcpy(known, &known_size, sizeof(known_size));
	return nullptr;
}
