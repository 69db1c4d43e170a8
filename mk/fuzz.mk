# make fuzz: the targets of tests/fuzz, or those in T, under libFuzzer for SECONDS of CPU each.

.PHONY: fuzz fuzzers

SECONDS ?= 600
FUZZ_CC ?= clang-22

FUZZ_NAMES := $(shell sed -n 's/^void fuzz_\([a-z]*\).struct input.*/\1/p' tests/fuzz/fuzz.h)
FUZZ_TARGETS := $(filter-out %/libfuzzer.c,$(wildcard tests/fuzz/*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(LIB_SOURCES) $(wildcard tests/fuzz/*.c))

fuzz:
	@scripts/need-packages build fuzz
	@$(MAKE) fuzzers
	@tests/fuzz/run $(SECONDS) $(or $(T),$(FUZZ_NAMES))

$(BUILD)/fuzz/%.o: override CC := $(FUZZ_CC)
$(BUILD)/fuzz/%.o: CCACHE := $(shell command -v ccache)
$(BUILD)/fuzz/%.o: %.c $(FLAGS_STAMP)
	$(call step,FUZZ,$<)
	$(Q)$(COMPILE) $(SANITIZE) -gline-tables-only -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/fuzz/fuzzer: $(FUZZ_OBJECTS) $(SOURCES_STAMP)
	$(call step,LINK)
	$(Q)$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $(FUZZ_OBJECTS) $(LIBS)

$(BUILD)/fuzz/bin/%: | $(BUILD)/fuzz/fuzzer
	$(Q)mkdir -p $(@D) && ln -sf ../fuzzer $@

# Seeds that are built, not stored. The programs never run, so they are as small as can be.
SEEDS := $(BUILD)/seeds
SEED_FLAGS := -g -ffile-prefix-map=$(CURDIR)=. -O2 -shared -fPIC -nostdlib -fno-semantic-interposition \
	-Wl,-z,notext,-z,noseparate-code,-z,norelro,-z,max-page-size=16
# $(call elf_seed,NAME,FIXTURE,COMPILER)
define elf_seed
ELF_SEEDS += $(SEEDS)/program/$1
$(SEEDS)/program/$1: tests/fixtures/$2
	$$(call step,SEED)
	$(Q)$3 $(SEED_FLAGS) -o $$@ $$<
endef
$(eval $(call elf_seed,types,values/types.c,gcc))
$(eval $(call elf_seed,gcc5,values/optimized.c,gcc -gdwarf-5))
$(eval $(call elf_seed,gcc4,values/optimized.c,gcc -gdwarf-4))
$(eval $(call elf_seed,clang5,values/optimized.c,clang-22 -gdwarf-5))
$(eval $(call elf_seed,classes,values_classes.cpp,g++))
$(eval $(call elf_seed,markers,programs/markers.c,gcc))

KERNEL_SEEDS := $(addprefix $(SEEDS)/kernel/,btf dwarf module)
$(SEEDS)/kernel/btf: KIND := $(filter-out -g,$(SEED_FLAGS)) -gbtf
$(SEEDS)/kernel/dwarf: KIND := $(SEED_FLAGS)
$(SEEDS)/kernel/module: KIND := -g -O2 -c -fno-pie -pg -mfentry -mrecord-mcount
$(KERNEL_SEEDS): tests/fixtures/values/types.c tests/fixtures/as_kernel.h
	$(call step,SEED)
	$(Q)gcc $(KIND) -fno-asynchronous-unwind-tables -include $(lastword $^) -o $@ $<

SHARED_SEEDS := $(KERNEL_SEEDS) $(SEEDS)/scanner $(SEEDS)/plan/v1 $(SEEDS)/perfdata/v1
$(SEEDS)/scanner: | $(ELF_SEEDS)
	$(Q)ln -sfn program $@
$(SEEDS)/plan/v1: tests/fixtures/plan-v1.json
	$(Q)install -D -m 644 $< $@
$(SEEDS)/perfdata/v1: tests/fixtures/recording-v1.data
	$(Q)install -D -m 644 $< $@

PLAN_SEEDS := $(addprefix $(SEEDS)/plan/,whole bitfields floats network by_value texts)
$(PLAN_SEEDS): $(SEEDS)/plan/%: $(SEEDS)/program/types | $(BUILD)/sonde
	$(call step,SEED)
	$(Q)$(BUILD)/sonde add --save $@.json -x $< \
		"$$(grep -m 1 -E '^(g:e=)?$*\b' tests/fuzz/corpus/spec/seeds.lines)" >/dev/null
	$(Q)tr -d ' \n' <$@.json >$@ && rm $@.json

fuzzers: $(BUILD)/fuzz/fuzzer $(FUZZ_NAMES:%=$(BUILD)/fuzz/bin/%) $(SHARED_SEEDS) $(PLAN_SEEDS)

# make test replays the corpus through the same targets, with the objects of the other unit tests.
FUZZ_TESTS := $(addprefix $(BUILD)/asan/tests/unit/,corpus_test round_trip_test)
$(FUZZ_TESTS): $(patsubst %.c,$(BUILD)/asan/%.o,$(FUZZ_TARGETS)) | $(SHARED_SEEDS)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_TARGETS:%.c=$(BUILD)/asan/%.d)
