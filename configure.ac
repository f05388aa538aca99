dnl SPDX-License-Identifier: GPL-3.0-or-later
AC_PREREQ([2.69])
AC_INIT([dl-sframe], [0.1])
AC_CONFIG_SRCDIR([elf/dl-sframe.c])

dnl Problems are collected, so that one run names them all.
build_problems=
tree_problems=
check_problems=

dnl DS_PROBLEM(KIND, TEXT): KIND is build for what sframectl needs, tree for
dnl glibc and Linux, or check.  Only the first is an error.
AC_DEFUN([DS_PROBLEM], [$1_problems="$$1_problems
  $2"])

dnl DS_PROGRAM(KIND, VARIABLE, NAMES, DEBIAN-PACKAGE)
AC_DEFUN([DS_PROGRAM],
  [AC_PATH_PROGS([$2], [$3], [], [$PATH])
   AS_IF([test -z "$$2"], [DS_PROBLEM([$1], [$3 is missing (Debian: $4)])])])

dnl DS_VERSION(KIND, NAME, COMMAND, MINIMUM): the version is the last
dnl dotted number on the first line that COMMAND prints.
AC_DEFUN([DS_VERSION],
  [AC_MSG_CHECKING([the version of $2])
   version=`$3 2>/dev/null | sed -n ['1s/.* \([0-9][0-9]*\.[0-9.]*[0-9]\).*/\1/p'; ]`
   AC_MSG_RESULT([${version:-unknown}])
   AS_VERSION_COMPARE([${version:-0}], [$4],
     [DS_PROBLEM([$1], [$2 is too old (${version:-unknown}); $4 or later is needed])])])

dnl DS_SOURCE(NAME, DEFAULT-PATTERN, FILE-IN-TREE)
AC_DEFUN([DS_SOURCE],
  [AC_ARG_WITH([$1-source],
     [AS_HELP_STRING([--with-$1-source=PATH],
       [tarball or directory of $1, which is only read
        @<:@the newest $2@:>@])],
     [], [with_$1_source=`ls -dv $2 2>/dev/null | tail -n 1`])
   AC_MSG_CHECKING([for the source of $1])
   AC_MSG_RESULT([${with_$1_source:-none}])
   AS_IF([test -z "$with_$1_source"],
     [DS_PROBLEM([tree], [no source of $1: give --with-$1-source (Debian: $1-source)])],
     [test ! -f "$with_$1_source" && test ! -f "$with_$1_source/$3"],
     [DS_PROBLEM([build], [$with_$1_source is neither a tarball nor a source tree of $1])],
     [with_$1_source=`realpath -- "$with_$1_source"`])
   AC_SUBST([$1_source], [$with_$1_source])])

DS_SOURCE([glibc], [/usr/src/glibc/glibc-*.tar.xz], [elf/rtld.c])
DS_SOURCE([linux], [/usr/src/linux-source-*.tar.xz], [kernel/fork.c])

AS_CASE([`pwd`$srcdir$with_glibc_source$with_linux_source],
  [*[[!-+./@~_a-zA-Z0-9]]*],
  [DS_PROBLEM([build], [nothing can be built under a path with spaces or special characters])])

AC_PROG_CC
triplet=`$CC -dumpmachine`
arch=${triplet%%-*}
AS_IF([test -f "$srcdir/common/arch/$arch.sh"], [. "$srcdir/common/arch/$arch.sh"],
  [AC_MSG_ERROR([$CC compiles for $triplet; the targets are x86_64, aarch64 and s390x])])
AC_SUBST([arch])
AC_SUBST([linux_arch])
AC_SUBST([loader])
AC_SUBST([glibc_options])
AC_SUBST([cross_prefix], [$ac_tool_prefix])

AC_ARG_VAR([CC_FOR_BUILD], [C compiler for the programs that run during the build])
AC_ARG_WITH([guest-root],
  [AS_HELP_STRING([--with-guest-root=DIR],
    [with --host: a Debian root of that architecture, to link against and to boot])],
  [with_guest_root=`realpath -- "$withval"`])
AS_IF([test "$cross_compiling" = no], [: "${CC_FOR_BUILD:=$CC}"],
  [: "${CC_FOR_BUILD:=gcc}"
   AS_IF([test -d "$with_guest_root/usr" && test -n "$with_guest_root"],
     [CPPFLAGS="$CPPFLAGS --sysroot=$with_guest_root"],
     [DS_PROBLEM([check], [there is no root for the guest: give --with-guest-root])])])
AC_SUBST([guest_root], [$with_guest_root])

AC_CHECK_HEADER([libelf.h], [],
  [DS_PROBLEM([build], [libelf.h is missing (Debian: libelf-dev)])])
AC_CHECK_HEADER([dwarf.h], [],
  [DS_PROBLEM([build], [dwarf.h is missing (Debian: libdw-dev)])])
AC_CHECK_HEADER([libiberty/demangle.h], [],
  [DS_PROBLEM([build], [libiberty/demangle.h is missing (Debian: libiberty-dev)])])
AC_CHECK_HEADER([zlib.h], [],
  [DS_PROBLEM([build], [zlib.h is missing (Debian: zlib1g-dev)])])
AC_CHECK_HEADER([acl/libacl.h], [],
  [DS_PROBLEM([build], [acl/libacl.h is missing (Debian: libacl1-dev)])])
AC_CHECK_HEADER([json-c/json.h], [],
  [DS_PROBLEM([build], [json-c/json.h is missing (Debian: libjson-c-dev)])])
AC_CHECK_HEADER([nettle/sha2.h], [],
  [DS_PROBLEM([build], [nettle/sha2.h is missing (Debian: nettle-dev)])])
AC_CHECK_HEADER([seccomp.h], [],
  [DS_PROBLEM([build], [seccomp.h is missing (Debian: libseccomp-dev)])])
# Zydis does not run on big-endian machines.
AS_IF([test "$arch" != s390x],
  [AC_CHECK_HEADER([Zydis/Zydis.h], [AC_DEFINE([HAVE_ZYDIS])],
     [DS_PROBLEM([build], [Zydis/Zydis.h is missing (Debian: libzydis-dev)])])
   AC_SUBST([zydis_library], [-lZydis])])
AC_CHECK_DECL([ARM64_INS_ADDVL], [],
  [DS_PROBLEM([build], [Capstone 5 is missing (Debian 13 or later: libcapstone-dev)])],
  [#include <capstone/capstone.h>])
AC_CHECK_MEMBERS([struct perf_event_attr.defer_callchain], [], [],
  [#include <linux/perf_event.h>])
DS_PROGRAM([tree], [BC], [bc], [bc])
DS_PROGRAM([tree], [BISON], [bison], [bison])
DS_PROGRAM([tree], [FLEX], [flex], [flex])
DS_PROGRAM([tree], [GAWK], [gawk], [gawk])
DS_PROGRAM([tree], [GIT], [git], [git])
DS_PROGRAM([tree], [LZ4], [lz4], [lz4])
DS_PROGRAM([tree], [PATCH], [patch], [patch])
DS_PROGRAM([tree], [PERL], [perl], [perl])
DS_PROGRAM([tree], [PYTHON], [python3], [python3])
DS_PROGRAM([tree], [RSYNC], [rsync], [rsync])
DS_PROGRAM([tree], [XZ], [xz], [xz-utils])
DS_VERSION([build], [GNU make], [${MAKE-make} --version], [4.3])
DS_VERSION([tree], [GCC], [$CC --version], [12.1])
dnl Earlier ones cannot write SFrame version 3.
DS_VERSION([tree], [binutils], [$($CC -print-prog-name=as) --version], [2.46])

DS_PROGRAM([check], [RUNTEST], [runtest], [dejagnu])
DS_PROGRAM([check], [QEMU_SYSTEM], [qemu-system-$arch], [qemu-system])
DS_PROGRAM([check], [QEMU_USER], [qemu-x86_64], [qemu-user])
DS_PROGRAM([check], [STRACE], [strace], [strace])
DS_PROGRAM([check], [CXX], [${ac_tool_prefix}g++], [g++])
DS_PROGRAM([check], [AARCH64_CC], [aarch64-linux-gnu-gcc], [gcc-aarch64-linux-gnu])
DS_PROGRAM([check], [S390X_CC], [s390x-linux-gnu-gcc], [gcc-s390x-linux-gnu])
DS_PROGRAM([check], [CLANG], [clang++], [clang])
DS_PROGRAM([check], [LLD], [ld.lld], [lld])
DS_PROGRAM([check], [MOLD], [mold], [mold])
DS_PROGRAM([check], [RUSTC], [rustc], [rustc])
DS_PROGRAM([check], [GDB], [gdb], [gdb])
DS_PROGRAM([check], [VALGRIND], [valgrind], [valgrind])
DS_PROGRAM([check], [GO], [go], [golang-go])
DS_PROGRAM([check], [I386_CC], [i686-linux-gnu-gcc], [gcc-i686-linux-gnu])
AS_IF([test "$cross_compiling" = no],
  [AC_CHECK_HEADER([sframe-api.h], [],
    [DS_PROBLEM([check], [sframe-api.h is missing (Debian: libsframe-dev, binutils-dev)])])
   AC_CHECK_HEADER([libunwind.h], [],
    [DS_PROBLEM([check], [libunwind.h is missing (Debian: libunwind-dev)])])])
DS_PROGRAM([check], [GNUPLOT], [gnuplot], [gnuplot-nox])
DS_PROGRAM([check], [TRACE_CMD], [trace-cmd], [trace-cmd])
DS_PROGRAM([check], [EU_ADDR2LINE], [eu-addr2line], [elfutils])
DS_PROGRAM([check], [PATCHELF], [patchelf], [patchelf])
DS_PROGRAM([check], [SETFATTR], [setfattr], [attr])
DS_PROGRAM([check], [PERF], [perf], [linux-perf])
dnl Earlier ones have no deferred call chains.
AS_IF([test -n "$PERF"], [DS_VERSION([check], [perf], [$PERF --version], [6.19])])

AS_IF([test -n "$check_problems"],
  [AC_MSG_WARN([the tests and the demo cannot run:$check_problems])])
AS_IF([test -n "$tree_problems"],
  [AC_MSG_WARN([sframectl can be built, but not glibc and Linux:$tree_problems])])
AS_IF([test -n "$build_problems"], [AC_MSG_ERROR([cannot build:$build_problems])])
printf '%s' "$tree_problems" > tree-problems
printf '%s' "$check_problems" > check-problems

dnl Our libc has to go where that of the guest's root is.
AS_IF([test "$cross_compiling" = no],
  [libc=`$CC -print-file-name=libc.so.6`
   libc=`realpath "$libc"`],
  [libc=/usr/lib/$triplet/libc.so.6])
AC_SUBST([system_libdir], [`dirname "$libc"`])

AC_CONFIG_FILES([Makefile paths.sh:common/paths.sh.in])
AC_OUTPUT
