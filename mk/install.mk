# make install, make uninstall, make dist and make deb.

.PHONY: install uninstall man dist deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

COMMANDS := $(shell sed -n 's/^\tX(\([a-z]*\)).*/\1/p' cli/command.h)
MAN_PAGES := $(BUILD)/man/sonde.1 $(COMMANDS:%=$(BUILD)/man/sonde-%.1)
SHARED_NAME := libsonde.so.$(VERSION)

man: $(MAN_PAGES)

$(MAN_PAGES): $(BUILD)/man/sonde%1: $(BUILD)/sonde
	@mkdir -p $(@D)
	$(Q)$< help --man $(patsubst -%,%,$(*:.=)) >$@

$(BUILD)/sonde.pc: packaging/sonde.pc.in $(call remember,places,$(PREFIX) $(LIBDIR) $(INCLUDEDIR) $(VERSION))
	$(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(filter -l% -pthread,$(LIBS))|' $< >$@

# SOURCE:DESTINATION for each file, so that install and uninstall cannot disagree.
into = $(foreach file,$1,$(file):$2/$(notdir $(file)))
PROGRAMS := $(call into,$(BUILD)/sonde,$(BINDIR))
DATA := $(BUILD)/libsonde.so.0:$(LIBDIR)/$(SHARED_NAME) \
	$(call into,$(BUILD)/libsonde.a,$(LIBDIR)) \
	$(call into,$(BUILD)/sonde.pc,$(LIBDIR)/pkgconfig) \
	$(call into,$(wildcard include/sonde/*.h),$(INCLUDEDIR)/sonde) \
	$(call into,$(MAN_PAGES),$(DATADIR)/man/man1) \
	$(call into,doc/man/sonde-spec.7,$(DATADIR)/man/man7) \
	$(call into,README.md CHANGELOG.md,$(DATADIR)/doc/sonde) \
	$(call into,$(wildcard doc/*.md),$(DATADIR)/doc/sonde/doc) \
	$(call into,$(wildcard doc/examples/*),$(DATADIR)/doc/sonde/doc/examples) \
	packaging/completion/sonde.bash:$(DATADIR)/bash-completion/completions/sonde \
	packaging/completion/_sonde:$(or $(ZSHDIR),$(DATADIR)/zsh/site-functions)/_sonde
LINKS := $(LIBDIR)/libsonde.so.0 $(LIBDIR)/libsonde.so
OWN_FOLDERS := $(INCLUDEDIR)/sonde $(addprefix $(DATADIR)/doc/sonde,/doc/examples /doc /)

source_of = $(firstword $(subst :, ,$1))
destination_of = '$(DESTDIR)$(lastword $(subst :, ,$1))'
copy = $(foreach pair,$2,install -D -m $1 $(call source_of,$(pair)) $(call destination_of,$(pair)) &&) :

# The dynamic linker finds a library in /usr/local/lib only through its cache.
refresh_linker = $(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || ldconfig)

install: $(foreach pair,$(PROGRAMS) $(DATA),$(call source_of,$(pair)))
	$(Q)$(call copy,755,$(PROGRAMS))
	$(Q)$(call copy,644,$(DATA))
	$(Q)$(foreach link,$(LINKS),ln -sf $(SHARED_NAME) $(call destination_of,$(link)) &&) :
	$(Q)$(refresh_linker)

uninstall:
	$(Q)rm -f $(foreach pair,$(PROGRAMS) $(DATA) $(LINKS),$(call destination_of,$(pair)))
	$(Q)$(foreach folder,$(OWN_FOLDERS),rmdir $(call destination_of,$(folder)) 2>/dev/null;) :
	$(Q)$(refresh_linker)

# What git tracks, as it is in the working tree.
ARCHIVE := $(BUILD)/sonde-$(VERSION).tar.gz
dist:
	$(call step,TAR,$(ARCHIVE))
	$(Q)git ls-files -z | tar --null --files-from=- --transform='s|^|sonde-$(VERSION)/|S' \
		--owner=0 --group=0 --mtime=@$$(git log -1 --format=%ct) -czf $(ARCHIVE)

deb:
	@scripts/need-packages build deb
	@$(MAKE) dist
	$(Q)rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xf $(ARCHIVE) -C $(BUILD)/deb
	$(Q)cd $(BUILD)/deb/sonde-$(VERSION) && cp -r packaging/debian debian && \
		env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	$(Q)lintian --fail-on error $(BUILD)/deb/*.changes
	@ls $(BUILD)/deb/*.deb
