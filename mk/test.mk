# Builds what the tests need and hands over to tests/run. T=PATTERN picks tests by name.

.PHONY: test test-unit test-cli test-guest unit-programs test-programs

RUN_TESTS = tests/run $(if $(T),-k '$(T)')

# A second make does the building, so that it finds the packages that were just installed.
test:
	@scripts/need-packages build test guest
	@$(MAKE) all shared man unit-programs test-programs
	@$(RUN_TESTS) unit cli guest

test-unit: unit-programs
	@$(RUN_TESTS) unit

test-cli: test-programs
test-cli test-guest: test-%: all
	@$(RUN_TESTS) $*

comma := ,
is_picked = $(strip $(foreach text,$(subst $(comma), ,$(or $(T),_test)),$(findstring $(text),$1)))

unit-programs: $(foreach program,$(UNIT_PROGRAMS), \
		$(if $(call is_picked,$(notdir $(program))),$(program)))
	@:
