# make bench: sonde beside its peers. T=PATTERN picks benchmarks; SEED=N changes the random picks.

.PHONY: bench

bench:
	@scripts/need-packages build test guest bench
	@$(MAKE) all $(BUILD)/bench/measure $(BUILD)/bench/through_library
	@tests/bench/run $(if $(T),-k '$(T)')

$(BUILD)/bench/measure: tests/bench/measure.c $(FLAGS_STAMP)
	$(call step,CC,$<)
	$(Q)$(COMPILE) $(LDFLAGS) -o $@ $<

$(BUILD)/bench/through_library: tests/bench/through_library.c $(BUILD)/libsonde.so.0 $(FLAGS_STAMP)
	$(call step,CC,$<)
	$(Q)$(COMPILE) $(LDFLAGS) -o $@ $< $(BUILD)/libsonde.so.0 '-Wl,-rpath,$$ORIGIN/..'
