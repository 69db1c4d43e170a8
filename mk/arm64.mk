# Cross-builds sonde into build/arm64 and runs guest tests on an arm64 kernel: the main job, or T.

.PHONY: test-arm64

CROSS := aarch64-linux-gnu

# Debian's cross GCC is too old for sonde itself, and gives only its runtime.
# The compiler has C library headers of its own, which must not mix with the guest's.
test-arm64: export SONDE_GUEST_ARCH := arm64
test-arm64:
	@scripts/need-packages build test guest arm64
	@root=$$(tests/guest/fetch-userland) && \
		PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/$(CROSS)/pkgconfig \
		$(MAKE) all BUILD=$(BUILD)/arm64 CC="clang-22 --target=$(CROSS) --sysroot=$$root \
		--gcc-install-dir=$$(dirname $$($(CROSS)-gcc -print-libgcc-file-name))" \
		CPPFLAGS="-isystem $$root/usr/include/$(CROSS) -isystem $$root/usr/include" \
		LD=$(CROSS)-ld AR=$(CROSS)-ar OBJCOPY=$(CROSS)-objcopy
	@SONDE=$(BUILD)/arm64/sonde SERIES=$(or $(SERIES),6.12) tests/run -k '$(or $(T),main_job)' guest
