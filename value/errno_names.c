#include "value/errno_names.h"

#include "base/util.h"

/* The kernel's include/linux/errno.h: probes see these, though programs never do. */
enum { FIRST_INTERNAL = 512 };
static const char *const internal_names[] = {
	"ERESTARTSYS",
	"ERESTARTNOINTR",
	"ERESTARTNOHAND",
	"ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK",
	"EPROBE_DEFER",
	"EOPENSTALE",
	"ENOPARAM",
	nullptr,
	"EBADHANDLE",
	"ENOTSYNC",
	"EBADCOOKIE",
	"ENOTSUPP",
	"ETOOSMALL",
	"ESERVERFAULT",
	"EBADTYPE",
	"EJUKEBOX",
	"EIOCBQUEUED",
	"ERECALLCONFLICT",
	"ENOGRACE",
};
enum { END_OF_NAMES = FIRST_INTERNAL + ARRAY_SIZE(internal_names) };

const char *errno_name(int number)
{
	if (number <= 0 || number >= END_OF_NAMES)
		return nullptr;
	return number < FIRST_INTERNAL ? strerrorname_np(number)
				       : internal_names[number - FIRST_INTERNAL];
}

bool errno_of_name(const char *name, int *number)
{
	if (string_equals(name, "EWOULDBLOCK"))
		name = "EAGAIN";
	for (*number = 1; name[0] == 'E' && *number < END_OF_NAMES; (*number)++)
		if (string_equals(errno_name(*number), name))
			return true;
	return false;
}
