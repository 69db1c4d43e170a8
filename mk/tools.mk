# Programs that command-line tests run to look inside the library.

CHECK_INDEX := $(BUILD)/tools/check_index
CHECK_INDEX_OBJECTS := $(BUILD)/obj/tests/tools/check_index.o \
	$(BUILD)/obj/tests/unit/support/index_oracle.o $(BUILD)/obj/tests/unit/support/line_oracle.o

# Not libsonde.a, which hides the internal names.
$(BUILD)/tools/internal.a: $(LIB_OBJECTS) $(SOURCES_STAMP)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcsT $@ $(LIB_OBJECTS)

$(CHECK_INDEX): $(CHECK_INDEX_OBJECTS) $(BUILD)/tools/internal.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

STARVED := $(BUILD)/tools/starved_sonde
STARVED_OBJECTS := $(BUILD)/obj/tests/tools/scarce_memory.o $(BUILD)/tools/exact_arena.o

$(BUILD)/tools/exact_arena.o: base/arena.c $(FLAGS_STAMP)
	$(call step,CC,$<)
	$(Q)$(COMPILE) -DARENA_IS_EXACT=true -c -o $@ $<

$(STARVED): $(STARVED_OBJECTS) $(CLI_OBJECTS) $(BUILD)/tools/internal.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-programs: $(CHECK_INDEX) $(STARVED)

-include $(CHECK_INDEX_OBJECTS:.o=.d) $(STARVED_OBJECTS:.o=.d)
