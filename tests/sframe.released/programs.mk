# SPDX-License-Identifier: GPL-3.0-or-later
# Each release, in out/released/COMMIT.  testbed puts its files in $(released_sources)/COMMIT.

released := $(tests)/sframe.released
released_sources := $(srcdir)/../released

.PHONY: released-programs
released-programs: $(patsubst %,out/released/%/built.stamp,$(file < $(released)/commits))

# A released loader runs with today's libc, so it has to be of the same upstream source.
out/glibc/source.id: out/glibc/tree.stamp ;

out/released/%/built.stamp: $(released)/build-release out/glibc/source.id | out/glibc/root.stamp
	@rm -rf $(@D) && mkdir -p $(@D) && cp -r $(released_sources)/$* $(@D)/src
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step 'building the release $*' $(@D)/build.log \
	  $< $(@D) out/glibc $(glibc_source)
	@touch $@
