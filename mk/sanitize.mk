# The library, the program and the unit tests under ASan and UBSan, in build/asan.

SANITIZE = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all \
	$(if $(filter base/arena.c,$<),-DARENA_IS_EXACT=true)
sanitized = $(patsubst %.c,$(BUILD)/asan/%.o,$1)

UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/asan/%)

$(BUILD)/asan/%.o: %.c $(FLAGS_STAMP)
	$(call step,ASAN,$<)
	$(Q)$(COMPILE) $(SANITIZE) -c -o $@ $<

# Plain archives: a test sees internal names, and links only the objects that it needs.
$(BUILD)/asan/libsonde.a: $(call sanitized,$(LIB_SOURCES))
$(BUILD)/asan/libsupport.a: $(call sanitized,$(UNIT_SUPPORT))
$(BUILD)/asan/libsonde.a $(BUILD)/asan/libsupport.a: $(SOURCES_STAMP)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/asan/sonde: $(call sanitized,$(CLI_SOURCES)) $(BUILD)/asan/libsonde.a
	$(call step,LINK)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

$(UNIT_PROGRAMS): %: %.o $(BUILD)/asan/libsupport.a $(BUILD)/asan/libsonde.a
	$(call step,LINK)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka

-include $(patsubst %.c,$(BUILD)/asan/%.d,$(LIB_SOURCES) $(CLI_SOURCES) $(UNIT_SOURCES) $(UNIT_SUPPORT))
