# make test-perf: perf's own tests of perf probe, with sonde in its place.

.PHONY: test-perf

test-perf:
	@scripts/need-packages build guest perf
	@$(MAKE) all
	@tests/perf/run
