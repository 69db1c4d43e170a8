/* The vDSO has no file, but all 64-bit processes of one kernel have the same: this one's too. */
#ifndef RECORD_STACKS_VDSO_H
#define RECORD_STACKS_VDSO_H

#include "base/error.h"

#define VDSO_NAME "[vdso]"

/* A file in memory with a copy of it. *fd is -1 if this process has none. */
struct sonde_error *vdso_copy_own(int *fd);

#endif
