# make              build/sonde; installs nothing
# make demo         probe a kernel function and show its hits, here or in a guest
# make shared       build/libsonde.so.0
# make test         every test; or test-unit, test-cli, test-guest; T=PATTERN picks some
# make test-arm64   cross-build, and run the main job in an arm64 guest
# make lint         format, static analysis, warnings and layers; FILES='a.c b.c' picks some
# make format       reformat the C and C++ code, or FILES
# make clean        remove build/, where all output goes
#
# CC is GCC 16 or clang 22, or later. CFLAGS, CPPFLAGS and LDFLAGS are honoured.
# WERROR=1 makes warnings errors; V=1 shows commands.

VERSION := 0.1.0
BUILD := build

# The library's folders, lowest first.
LAYERS := base value dwarf tracefs probe record session
sources_in = $(sort $(wildcard $(foreach folder,$1,$(folder)/*.c $(folder)/*/*.c)))
LIB_SOURCES := $(call sources_in,$(LAYERS))
CLI_SOURCES := $(call sources_in,cli)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
CCACHE ?= $(if $(findstring ccache,$(CC)),,$(shell command -v ccache))
CCACHE := $(CCACHE)

# Quiet about missing packages, as `make test` reads this file before it installs them.
PACKAGES := libdw libelf libtracefs libtraceevent libbpf libzstd liblzma libdeflate json-c
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)
LIBS := -Wl,--as-needed,--build-id $(PACKAGE_LIBS) -lZydis -liberty -pthread -lm

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
BASE_CFLAGS := -std=gnu23 -D_GNU_SOURCE -DSONDE_VERSION='"$(VERSION)"' -pthread -fPIC \
	-fvisibility=hidden $(WARNINGS) $(if $(filter 1,$(WERROR)),-Werror) $(PACKAGE_CFLAGS)

# The program sees the public headers and its own, and none of the library's.
includes_for = $(if $(filter cli/%,$1),-iquote cli,-iquote .) -Iinclude
COMPILE = $(CCACHE) $(CC) $(call includes_for,$<) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

Q := $(if $(filter 1,$(V)),,@)
# The first line of a recipe: names the step and makes the target's folder.
step = @printf '  %-7s %s\n' $1 $(or $2,$@); mkdir -p $(@D)

# $(call remember,NAME,TEXT) is a file that changes only when TEXT does, to depend on.
remember = $(shell mkdir -p $(BUILD); echo '$(subst ',,$2)' | cmp -s - $(BUILD)/$1 || \
	echo '$(subst ',,$2)' >$(BUILD)/$1)$(BUILD)/$1
FLAGS_STAMP := $(call remember,flags,$(shell $(CC) --version 2>&1 | head -1) $(CC) \
	$(filter-out -Werror,$(BASE_CFLAGS)) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))
SOURCES_STAMP := $(call remember,sources,$(LIB_SOURCES) $(CLI_SOURCES))

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.PHONY: all shared clean check-compiler

all: $(BUILD)/sonde
shared: $(BUILD)/libsonde.so.0

check-compiler:
	@scripts/check-compiler $(CC)

$(BUILD)/obj/%.o: %.c $(FLAGS_STAMP) | check-compiler
	$(call step,CC,$<)
	$(Q)$(COMPILE) -c -o $@ $<

# One object with its hidden names made local: users of the archive reach only the public API.
$(BUILD)/libsonde.a: $(LIB_OBJECTS) $(SOURCES_STAMP)
	$(call step,AR)
	$(Q)$(LD) -r -o $(BUILD)/libsonde.o $(LIB_OBJECTS)
	$(Q)$(OBJCOPY) --localize-hidden $(BUILD)/libsonde.o
	$(Q)rm -f $@ && $(AR) rcs $@ $(BUILD)/libsonde.o

$(BUILD)/libsonde.so.0: $(LIB_OBJECTS) libsonde.map $(SOURCES_STAMP)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--version-script=libsonde.map,-z,defs \
		-o $@ $(LIB_OBJECTS) $(LIBS)

$(BUILD)/sonde: $(CLI_OBJECTS) $(BUILD)/libsonde.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(FLAGS_STAMP) $(SOURCES_STAMP):
	@mkdir -p $(@D) && touch $@

clean:
	rm -rf $(BUILD)

-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
include $(wildcard mk/*.mk)
