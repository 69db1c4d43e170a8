.PHONY: demo

# A second make does the building, so that it finds the packages that were just installed.
demo:
	@scripts/need-packages build
	@$(MAKE) all
	@scripts/demo $(BUILD)/sonde
