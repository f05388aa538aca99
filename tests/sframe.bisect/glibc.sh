# SPDX-License-Identifier: GPL-3.0-or-later
# The part of build-steps that knows glibc.
# shellcheck shell=sh disable=SC2034,SC2154 # The variables are shared with build-steps.

nm='nm'

# An installed copy of our header must not stand in for one that the series has yet to add.
export C_INCLUDE_PATH="$obj/not-installed"
mkdir -p "$C_INCLUDE_PATH/sys"
echo '#error "This is not in the tree yet"' > "$C_INCLUDE_PATH/sys/stacktrace.h"

concerns_target() {
	:
}

# make_in SUBDIR ARGUMENT...
make_in() {
	subdir=$1
	shift
	make -rs -j"$(nproc)" -C "$src/$subdir" objdir="$obj" ..=../ "$@" >&2
}

# Making any object of csu makes the generated headers that the others need.
configure_glibc() {
	(cd "$obj" && ../src/configure -q -C --prefix=/usr --disable-option-checking \
		--enable-sframe-registration --enable-sframe-tables CFLAGS=-O2 CXX=: MAKEINFO=: >&2) &&
		mkdir -p "$obj/csu" "$obj/elf" "$obj/stdlib" && make_in csu "$obj/csu/errno.o"
}

build_touched() {
	if [ ! -e "$obj/config.make" ] || touched_by "$1" | grep -qx configure; then
		configure_glibc || return
	fi

	# A new file is part of the loader once its makefile says so.
	objects=$(sed -n 's|^elf/||p' "$obj/touched" | while read -r file; do
		case $file in
		tst-*) ;;
		dl-support) echo "elf/$file.o" ;;
		*) ! grep -qx "  $file \\\\" "$src/elf/Makefile" || echo "elf/$file.os" ;;
		esac
	done)
	objects="$objects elf/dl-trampoline.os elf/dl-tlsdesc.os stdlib/makecontext.os stdlib/__start_context.os"
	for directory in elf stdlib; do
		# shellcheck disable=SC2046,SC2086 # One argument for each.
		make_in $directory $(printf '%s\n' $objects | sed -n "s|^$directory/|$obj/&|p") || return
	done
}

# Code for the loader goes into ld.so and into libc.a.
compile_added() {
	base=$(basename "${1%.*}")
	case $1 in
	*/tst-*.c)
		make_in elf "$obj/elf/$base.o" "libof-$base=testsuite_internal"
		return
		;;
	*.h)
		base=including-$base
		echo "#include \"$src/$1\"" > "$obj/elf/$base.c"
		;;
	esac
	make_in elf "$obj/elf/$base.o" "$obj/elf/$base.os" "libof-$base.os=rtld"
}

# Upstream's tests of the code that the first layer changes, and ours once they are there.
test_layer() {
	make -s -j"$(nproc)" -C "$obj" >&2 || return
	set -- stdlib/tst-makecontext elf/tst-audit3 elf/tst-gnu2-tls1
	[ ! -e "$src/elf/tst-sframe.c" ] || set -- "$@" elf/tst-sframe elf/tst-sframe-debug
	for test; do
		make -s -j"$(nproc)" -C "$obj" test t="$test" \
			test-wrapper="$srcdir/scripts/guest/run-guest $build --stock-glibc --" >&2 &&
			grep -qx "PASS: $test" "$obj/$test.test-result" || return
	done
	echo $#
}
