# Each file has a stamp in build/lint, so that linting is parallel and skips what has not changed.

.PHONY: lint lint-files lint-layers format

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

LINT_FILES := $(or $(FILES),$(shell find $(wildcard $(LAYERS) cli include tests doc scripts .ci \
	examples demo) -type f \( -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' -o -name '*.hpp' \
	-o -name '*.py' -o -name '*.sh' -o -name '*.bash' -o -perm -u+x \)))
LINT_CODE := $(filter %.c %.h %.cc %.cpp %.hpp,$(LINT_FILES))
LINT_SCRIPTS := $(filter-out $(LINT_CODE),$(LINT_FILES))
LINT_UNITS := $(filter-out %.h %.hpp,$(LINT_CODE))
LINT_STAMPS := $(LINT_CODE:%=$(BUILD)/lint/%.format) $(LINT_SCRIPTS:%=$(BUILD)/lint/%.script) \
	$(LINT_UNITS:%=$(BUILD)/lint/%.tidy)

# The analyzer's default budget of 225000 nodes a function would take most of the time.
TIDY = $(CLANG_TIDY) --quiet $< -- -Xclang -analyzer-config -Xclang max-nodes=10000 \
	-fno-caret-diagnostics

lint:
	@scripts/need-packages build lint
	@$(MAKE) --keep-going --output-sync lint-files

lint-files: $(LINT_STAMPS) lint-layers

lint-layers:
	$(Q)scripts/check-layers

$(BUILD)/lint/%.format: % .clang-format
	@mkdir -p $(@D)
	$(Q)$(CLANG_FORMAT) --dry-run --Werror $<
	@touch $@

$(BUILD)/lint/%.script: % scripts/lint-script
	@mkdir -p $(@D)
	$(Q)scripts/lint-script $<
	@touch $@

# A full compilation, as some of gcc's warnings come from the optimizer.
$(BUILD)/lint/%.c.tidy: %.c .clang-tidy
	$(call step,LINT,$<)
	$(Q)$(COMPILE) -Werror -MT $@ -c -o $@.o $<
	$(Q)$(TIDY) $(call includes_for,$<) $(BASE_CFLAGS) $(CPPFLAGS)
	@touch $@

$(BUILD)/lint/%.tidy: % .clang-tidy
	$(call step,LINT,$<)
	$(Q)$(TIDY) -std=gnu++23 -Iinclude
	@touch $@

# The tests compile fixtures, each in its own way, so the project's warnings do not apply.
$(filter $(BUILD)/lint/tests/fixtures/%.tidy,$(LINT_STAMPS)): $(BUILD)/lint/%.tidy: % \
		tests/fixtures/.clang-tidy
	$(call step,LINT,$<)
	$(Q)$(TIDY) $(if $(filter %.c,$<),-std=gnu23,-std=gnu++23) -Iinclude
	@touch $@

format:
	$(Q)$(if $(LINT_CODE),$(CLANG_FORMAT) -i $(LINT_CODE))

-include $(LINT_UNITS:%=$(BUILD)/lint/%.tidy.d)
