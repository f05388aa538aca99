# SPDX-License-Identifier: GPL-3.0-or-later
# The released commit, built by its own rules.  testbed puts its files at $(released_source).

released_source := $(srcdir)/../released

.PHONY: released-programs
released-programs: out/released/built.stamp

out/released/built.stamp: $(tests)/sframe.released/commit
	@rm -rf $(@D) && mkdir -p $(@D) && cp -r $(released_source) $(@D)/src
	+@cd $(@D) && $(common)/run-step 'building the release' build.log sh -ec '(cd src && autoconf) && \
	  src/configure --with-glibc-source=$(glibc_source) && $(MAKE) glibc $(addprefix $(t)/syscall/,batch overlap sysctl) && \
	  $(CC) -O2 -Wa,--gsframe -idirafter src/sysdeps/unix/sysv/linux -o jit src/examples/jit.c'
	@touch $@
