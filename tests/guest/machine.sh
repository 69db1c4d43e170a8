# shellcheck shell=bash disable=SC2034
# What the guest scripts share: the emulated machine and the place of the cache.

cache_root=${SONDE_GUEST_CACHE:-/var/tmp/sonde-guest}
memory=3G
cpus=2

# A guest of the host's architecture runs the host's /usr; another gets one from fetch-userland.
debian_arch=${SONDE_GUEST_ARCH:-$(dpkg --print-architecture)}
apt_options=(-qq -o APT::Sandbox::User="$(id -un)")
cache=$cache_root
is_foreign=false
if [ "$debian_arch" != "$(dpkg --print-architecture)" ]; then
	is_foreign=true
	cache=$cache_root/$debian_arch
fi

# Package lists of the cache's own, so that the host's sources and architectures stay as they are.
use_private_lists() {
	mkdir -p "$cache/apt/lists/partial" "$cache/apt/archives/partial"
	apt_options+=(-o APT::Architecture="$debian_arch" -o APT::Architectures="$debian_arch"
		-o Dir::State::status=/dev/null -o Dir::State::lists="$cache/apt/lists"
		-o Dir::Cache="$cache/apt")
	apt-get "${apt_options[@]}" update
}

case $debian_arch in
amd64)
	# With a thread for each CPU, the emulator mishandles the kernel's patching of its own code.
	emulator=(qemu-system-x86_64 -accel 'tcg,thread=single' -cpu 'max,la57=off')
	console=ttyS0
	;;
arm64)
	emulator=(qemu-system-aarch64 -accel tcg -machine virt -cpu cortex-a72)
	console=ttyAMA0
	;;
*)
	echo "tests/guest: no guest is defined for $debian_arch" >&2
	exit 125
	;;
esac
