/* kallsyms may list these functions too, but without their sizes, and only after all the rest. */
#include "record/live/bpf_programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "record/live/records.h"

/* The kernel's limit on the functions of one program. */
enum { MAX_FUNCTIONS = 256 + 1 };

struct ksymbol_body {
	uint64_t address;
	uint32_t length;
	uint16_t kind;
	uint16_t flags;
};

struct program {
	struct bpf_prog_info info;
	uint64_t addresses[MAX_FUNCTIONS];
	uint32_t lengths[MAX_FUNCTIONS];
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info functions[MAX_FUNCTIONS];
};

DEFINE_AUTO_POINTER(struct btf, btf__free)

static bool read_program(uint32_t id, struct program *program)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	uint32_t size = sizeof(program->info);

	memset(program, 0, sizeof(*program));
	program->info.nr_jited_ksyms = program->info.nr_jited_func_lens = MAX_FUNCTIONS;
	program->info.nr_prog_tags = program->info.nr_func_info = MAX_FUNCTIONS;
	program->info.jited_ksyms = (uintptr_t)program->addresses;
	program->info.jited_func_lens = (uintptr_t)program->lengths;
	program->info.prog_tags = (uintptr_t)program->tags;
	program->info.func_info = (uintptr_t)program->functions;
	program->info.func_info_rec_size = sizeof(*program->functions);
	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &program->info, &size);
}

/* As the kernel has it: "bpf_prog_TAG_NAME", by the function's BTF or else the program's name. */
static void add_name(struct text *text, const struct program *program, const struct btf *btf,
		     size_t index)
{
	const struct btf_type *type =
		btf ? btf__type_by_id(btf, program->functions[index].type_id) : nullptr;
	const char *name = type ? btf__name_by_offset(btf, type->name_off) : nullptr;

	if (!name)
		name = program->info.nr_jited_ksyms > 1 ? "F" : program->info.name;
	text_add(text, "bpf_prog_");
	text_add_hex_bytes(text, program->tags[index], BPF_TAG_SIZE);
	text_printf(text, "%s%s", *name ? "_" : "", name);
}

static struct sonde_error *describe_program(const struct program *program, uint64_t tracker_id,
					    struct text *records)
{
	const struct bpf_prog_info *info = &program->info;
	AUTO_POINTER(btf__free)
	struct btf *btf = info->nr_func_info ? btf__load_from_kernel_by_id(info->btf_id) : nullptr;

	for (size_t i = 0; i < MIN(info->nr_jited_ksyms, MAX_FUNCTIONS); i++) {
		const struct ksymbol_body body = { program->addresses[i], program->lengths[i],
						   PERF_RECORD_KSYMBOL_TYPE_BPF, 0 };
		AUTO_TEXT struct text name = {};

		add_name(&name, program, btf, i);
		TRY(text_check(&name));
		if (body.address && body.length)
			record_append(records,
				      (struct perf_event_header){ .type = PERF_RECORD_KSYMBOL },
				      &body, sizeof(body), text_string(&name),
				      (struct record_trailer){ .id = tracker_id });
	}
	return text_check(records);
}

struct sonde_error *describe_bpf_programs(uint64_t tracker_id, struct text *records)
{
	struct program program;

	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);)
		if (read_program(id, &program))
			TRY(describe_program(&program, tracker_id, records));
	return nullptr;
}
