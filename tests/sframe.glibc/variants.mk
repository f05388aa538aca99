# SPDX-License-Identifier: GPL-3.0-or-later
# The other builds of glibc that this suite compares ours with.

.PHONY: glibc-variants
glibc-variants: $(patsubst %,out/glibc-%/installed.stamp,unpatched off i386)

out/glibc-unpatched/tree.stamp: FORCE no-tree-problems
	@$(scripts)/build/sync-tree $(glibc_source) $(@D)

out/glibc-off/tree.stamp out/glibc-i386/tree.stamp: out/glibc/tree.stamp
	@mkdir -p $(@D)
	ln -sf ../glibc/src ../glibc/source.id $(@D)
	@touch $@

# The last two are only looked at, so they are compiled in a hurry.
options_without_ours := $(filter-out --enable-sframe-%,$(glibc_options))
options-unpatched := $(options_without_ours) CFLAGS=-O2
options-off := $(options_without_ours) --disable-mathvec CFLAGS=-O1
options-i386 := --prefix=/usr --disable-werror --enable-sframe-registration CFLAGS=-O1 \
  --host=i686-linux-gnu CC=i686-linux-gnu-gcc

out/glibc-%/installed.stamp: out/glibc-%/tree.stamp $(scripts)/build/build-glibc
	+@MAKE=$(MAKE) CC='$(CC)' LOADER=$(loader) $(common)/run-step 'building glibc ($*)' \
	  $(@D)/build.log $(scripts)/build/build-glibc $(@D) $(system_libdir) $(options-$*)
	@touch $@
