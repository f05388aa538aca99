# SPDX-License-Identifier: GPL-3.0-or-later
# The part of build-steps that knows Linux.
# shellcheck shell=sh disable=SC2034,SC2154 # The variables are shared with build-steps.

# shellcheck source=common/arch/x86_64.sh
. "$srcdir/common/arch/$target.sh"
nm=$target-linux-gnu-nm

# Only the patches of its own can change an architecture that has yet to select the option.
concerns_target() {
	[ "$target" = x86_64 ] || grep -q "^+++ b/arch/$linux_arch/" "$1"
}

kbuild() {
	make -s -j"$(nproc)" -C "$src" O="$obj" ARCH="$linux_arch" CROSS_COMPILE="$target-linux-gnu-" \
		KCFLAGS=-Werror "$@" >&2
}

is_set() {
	grep -q "^CONFIG_$1=y" "$obj/.config"
}

# unless_set OPTION PATTERN: Kbuild would compile a file that is named even while its option is off.
unless_set() {
	is_set "$1" || echo "|$2"
}

# Leave out the files of other architectures.
for_this_architecture() {
	awk -F/ -v arch="$linux_arch" '$1 != "arch" || $2 == arch'
}

# Even with nothing to do, Kbuild takes seconds.  It knows no new file while the option is off.
changes_the_build() {
	if is_set STACKTRACE_SETUP; then touched_by "$1"; else sed -n 's|^--- a/||p' "$1"; fi |
		for_this_architecture | grep -qvE '^(Documentation|tools/testing)/'
}

# Any object implies prepare, which builds the vDSO, except on x86.  Given both kinds of
# goal, Kbuild would start afresh for each, one at a time.
build_touched() {
	if [ ! -e "$obj/.config" ] || touched_by "$1" | for_this_architecture | grep -q Kconfig; then
		(cd "$srcdir/scripts/build/kconfig" && cat common.config "$target.config" patched.config) > "$obj/wanted"
		kbuild KCONFIG_ALLCONFIG="$obj/wanted" allnoconfig || return
	elif ! changes_the_build "$1"; then
		return 0
	fi
	unbuilt=$(unless_set STACKTRACE_SETUP sframe)$(unless_set UNWIND_USER unwind/)$(unless_set BPF_SYSCALL bpf/)
	objects=$(for_this_architecture < "$obj/touched" |
		grep -vE "^tools/|\\.lds\$|chacha$unbuilt" | sed 's/$/.o/')
	vdso=$(grep -q ^arch/x86/entry/vdso/ "$obj/touched" && [ "$linux_arch" = x86 ] && echo arch/x86/entry/vdso/)
	# shellcheck disable=SC2086 # One argument for each.
	kbuild $vdso ${objects:-prepare} || return
	# Configuring BPF would add minutes to every layer.
	for file in $(touched_by "$1" | grep '^kernel/bpf/.*\.c$'); do
		compile_in_kernel -DCONFIG_BPF_SYSCALL=1 "$src/$file" || return
	done
}

# Generic code precedes the architectures that use it.  Until this one has turned it on,
# stand in for that patch: the options, its new headers, and a number for the call.
flags_ahead_of_the_architecture() {
	! is_set STACKTRACE_SETUP || return 0
	sed -n 's/^+config \(.*\)/-DCONFIG_\1=1/p' "$series"/*.patch
	mkdir -p "$obj/ahead/asm"
	added_by "$series"/*.patch | grep "^arch/$linux_arch/include/asm/" | while read -r header; do
		cp "$tree/src/$header" "$obj/ahead/asm"
	done
	echo "-idirafter $obj/ahead -D__NR_stacktrace_setup=__NR_restart_syscall"
}

# Use the command that Kbuild has recorded for an empty file.
compile_in_kernel() {
	compiler=$(sed -n '1s/^[^=]*= \(.*\) -c -o .*/\1/p' "$obj/scripts/mod/.empty.o.cmd")
	(cd "$obj" && eval "${compiler:?}" "$(flags_ahead_of_the_architecture | xargs)" -c -o added.o '"$@"')
}

compile_added() {
	for object in $objects; do
		[ "$object" != "${1%.[cS]}.o" ] || return 0
	done
	[ -n "$(echo "$1" | for_this_architecture)" ] || return 0
	case $1 in
	tools/testing/selftests/*)
		kbuild headers &&
			"$target-linux-gnu-gcc" -Wall -Werror -D_GNU_SOURCE -I"$src/tools/testing/selftests" \
				-isystem "$obj/usr/include" -c -o "$obj/added.o" "$src/$1"
		;;
	*.h) compile_in_kernel -include linux/ptrace.h -include "$src/$1" -xc /dev/null ;;
	*) compile_in_kernel "$src/$1" ;;
	esac
}

build_selftests() {
	rm -rf "$obj/selftests"
	mkdir "$obj/selftests"
	for directory in unwind_user stacktrace_setup; do
		directory=$src/tools/testing/selftests/$directory
		[ ! -e "$directory/Makefile" ] || make -s -C "$directory" OUTPUT="$obj/selftests" \
			KHDR_INCLUDES="-isystem $obj/usr/include" USERCFLAGS=-Werror >&2 || return
	done
}

# The last layer changes headers that every file includes, and gives the tested tree.
test_layer() {
	kernel=default
	if [ "${patch##*/}" != "$(tail -n 1 "$series/series")" ]; then
		kernel=layer
		kbuild "$linux_image" &&
			install -D "$obj/arch/$linux_arch/boot/$linux_image" "$build/out/linux-layer/image" || return
	fi
	kbuild headers && build_selftests || return
	# shellcheck disable=SC2016 # The guest expands it.
	env -C "$obj/selftests" "$srcdir/scripts/guest/run-guest" "$build" --kernel=$kernel --stock-glibc -- \
		sh -ec 'for test in ./*_test; do $test; done' > "$obj/results" || {
		cat "$obj/results" >&2
		return 1
	}
	grep '^ok ' "$obj/results" | grep -cv SKIP
}
