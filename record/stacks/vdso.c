#include "record/stacks/vdso.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/file.h"

struct sonde_error *vdso_copy_own(int *fd)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval() gives it so. */
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*fd = -1;
	if (!header)
		return nullptr;

	AUTO_CLOSE int copy = memfd_create("vdso", MFD_CLOEXEC);
	if (copy < 0)
		return sonde_error_from_errno(errno, "cannot copy the vDSO");
	/* The whole file is mapped, and its section headers come last. */
	TRY(file_write_all(copy, header,
			   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize,
			   "a copy of the vDSO"));
	*fd = take_fd(&copy);
	return nullptr;
}
