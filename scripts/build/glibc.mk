# SPDX-License-Identifier: GPL-3.0-or-later
# The patched glibc, installed under out/glibc/root.

.PHONY: glibc
glibc: out/glibc/root.stamp

# Hardened as Debian's is, plus our two switches.
glibc_options := --prefix=/usr --libdir=$(system_libdir) \
  --enable-bind-now --enable-stack-protector=strong --disable-werror \
  --enable-sframe-registration --enable-sframe-tables $(arch_glibc_options) \
  $(if $(cross_prefix),--host=$(cross_prefix:-=))

out/glibc/tree.stamp: FORCE no-tree-problems
	@$(scripts)/build/sync-tree $(glibc_source) $(@D) \
	  $(srcdir)/patches/glibc $(srcdir) elf include manual sysdeps

out/glibc/installed.stamp: out/glibc/tree.stamp $(scripts)/build/build-glibc \
  $(scripts)/build/glibc.mk
	+@MAKE=$(MAKE) CC='$(CC)' LOADER=$(loader) $(common)/run-step 'building glibc' \
	  $(@D)/build.log $(scripts)/build/build-glibc $(@D) $(system_libdir) \
	  $(glibc_options)
	@touch $@

# The assembler's tables have wrong rows and gaps, so derive them again.  The
# system's link leads to the loader in its libdir, and its /etc stays its own.
out/glibc/root.stamp: out/glibc/installed.stamp $(build_sframectl)
	@mkdir -p $(@D)/root
	rsync -aH --delete $(@D)/obj/installed/usr $(@D)/root
	rsync -a $(@D)/obj/installed$(dir $(loader)) $(@D)/root$(system_libdir)
	$(build_sframectl) add $(@D)/root > $(@D)/tables.log
	@touch $@
