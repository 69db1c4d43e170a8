/* The files and the code that are mapped, each once, and their binaries where those can be had. */
#ifndef RECORD_STACKS_IMAGES_H
#define RECORD_STACKS_IMAGES_H

#include "base/hash.h"
#include "dwarf/kernel_files.h"
#include "record/sample.h"

enum image_kind {
	IMAGE_USER,
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_GENERATED, /* one function that the kernel made, such as a BPF program */
};

struct image {
	enum image_kind kind;
	const char *name; /* a path, or "[vdso]", "[ext4]" and the like */
	struct build_id build_id;
	uint64_t inode;	     /* or 0 */
	uint64_t generation; /* of the inode, or 0 */
	int32_t pid;	     /* of the last process that mapped it */
	bool was_sought;
	struct binary *binary;
	struct code_location *locations; /* the symbolizer's */
	UT_hash_handle hh;
};

/* Set machine and search, own_vdso to -1, and leave the rest zero. */
struct images {
	const struct machine *machine;
	struct search_paths search;
	struct arena arena;
	struct kernel_files kernel_files;
	struct image *table;
	struct build_id kernel_build;
	int own_vdso;
};

/* Finds or adds the image with the kind, name, build ID and inode of wanted. */
struct sonde_error *images_get(struct images *images, struct image wanted, struct image **image);

/* *binary is NULL unless there is a file that is known to be of the build that ran. */
struct sonde_error *image_binary(struct images *images, struct image *image,
				 struct binary **binary);

void images_free(struct images *images);

#endif
