# make bench: sonde beside its peers. T=PATTERN picks benchmarks; SEED=N changes the random picks.

.PHONY: bench

bench:
	@scripts/need-packages build test guest bench
	@$(MAKE) all $(BUILD)/bench/measure
	@tests/bench/run $(if $(T),-k '$(T)')

$(BUILD)/bench/measure: tests/bench/measure.c $(FLAGS_STAMP)
	$(call step,CC,$<)
	$(Q)$(COMPILE) $(LDFLAGS) -o $@ $<
