# shellcheck shell=bash disable=SC2034
# What the guest scripts share: the emulated machine and the place of the cache.

cache_root=${SONDE_GUEST_CACHE:-/var/tmp/sonde-guest}
memory=3G
cpus=2

# The guest runs the host's /usr, so it has the host's architecture.
debian_arch=$(dpkg --print-architecture)
case $debian_arch in
amd64)
	# With a thread for each CPU, the emulator mishandles the kernel's patching of its own code.
	emulator=(qemu-system-x86_64 -accel 'tcg,thread=single' -cpu 'max,la57=off')
	console=ttyS0
	;;
*)
	echo "tests/guest: no guest is defined for $debian_arch" >&2
	exit 125
	;;
esac
