# SPDX-License-Identifier: GPL-3.0-or-later
# The linters.  They read our files only, never upstream's.

linters := $(addprefix lint-,checkpatch cppcheck glibc kernel layers manual module mypy native shellcheck)
.PHONY: lint $(linters)
lint: $(linters)

our_files = $(sort $(shell cd $(srcdir) && find $(1) -type f $(2)))

# ENOSYS is what a call that seccomp hides is meant to look like.  arm64 names its register
# fields in mixed case, and a selftest has only the compiler to tell it the architecture.
checkpatch := $(builddir)/out/linux/src/scripts/checkpatch.pl --no-tree --strict --quiet \
  --show-types --ignore=ENOSYS,CAMELCASE,ARCH_DEFINES

# One patch adds the entry in MAINTAINERS for the files of all.
lint-checkpatch: out/linux/tree.stamp out/series.stamp
	$(checkpatch) --root=out/linux/src --ignore=FILE_PATH_CHANGES out/series/linux/*.patch
	cd $(srcdir) && $(checkpatch) --ignore=LINUX_VERSION_CODE --file \
	  $(call our_files,module tests/sframe.module/neighbours,-name '*.[ch]')

lint-cppcheck:
	cd $(srcdir) && cppcheck --quiet --error-exitcode=1 --inline-suppr --std=c11 \
	  --enable=warning,performance,portability \
	  -DDL_SFRAME_REGISTRATION -DSHARED '-DIS_IN(module)=1' '-DElfW(type)=Elf64_##type' \
	  -Dattribute_hidden= -Dattribute_relro= -DHAVE_STRUCT_PERF_EVENT_ATTR_DEFER_CALLCHAIN -DOFFSET=16 -DLIBRARY=0 -DFRAME_SIZE=24 -DFILLERS=0 -D__x86_64__ \
	  -Icommon/lib -Icommon/walker -Itools/include -Itools/sframectl -DPACKAGE_VERSION='""' \
	  -Ilinux/kernel/unwind/sframe -Ilinux/kernel/unwind/sframe/format -Ilinux/include -Ielf -Imodule/include/uapi -Itools/libsframe-jit \
	  $(call our_files,bench common elf examples scripts tests tools,-name '*.c' ! -path '*/neighbours/*') \
	  linux/kernel/unwind/sframe/format/*.c

# build-glibc compiles our files with warnings as errors.
lint-glibc: glibc

lint-kernel: $(patsubst %,out/lint/linux-%.stamp,x86_64 aarch64 s390x)

out/lint/linux-%.stamp: out/linux/tree.stamp $(scripts)/lint/lint-linux $(wildcard $(scripts)/build/kconfig/*)
	+MAKE=$(MAKE) $(common)/run-step 'checking the kernel files for $*' $(@:.stamp=.log) \
	  $(scripts)/lint/lint-linux out/linux/src $* $(@:.stamp=)
	touch $@

# Against the oldest kernel that it serves.  Kbuild only warns of what sparse finds, and that
# kernel does not tell sparse that a guard unlocks.
lint-module: out/linux-trixie/image
	rm -rf out/linux-trixie/lint && $(call copy_module,out/linux-trixie/lint)
	+$(call kbuild_module,out/linux-trixie,lint) W=1 C=1 \
	  CF='-Wno-context -include $(scripts)/lint/sparse-prelude.h' modules > out/linux-trixie/findings 2>&1 || { cat out/linux-trixie/findings; false; }
	! grep -E '^[^ ]*/lint/[^ ]* (warning|error)|sparse is not' out/linux-trixie/findings

# $(call check_layers,DIRECTORY,LAYERS): a layer includes nothing from a later one.
check_layers = cd $(1) && set -- $(2) && while [ $$\# -gt 1 ]; do \
  layer=$$1; shift; \
  for later; do ! grep -rn "include \"\(../\)*$$later/" $$layer || exit; done; \
done

lint-layers:
	$(call check_layers,$(sframectl_dir),$(sframectl_layers))
	$(call check_layers,$(walker),format memory tables cache walk lending registry)

lint-native:
	$(compile) -Werror -fsyntax-only $(sframectl_flags) $(sframectl_sources) $(scripts)/guest/*.c \
	  $(check_calls_sources)
	$(compile) -Werror -fsyntax-only $(sframectl_flags) $(jit_flags) -I$(jit_dir) $(jit_sources) \
	  $(srcdir)/examples/*.c
	$(compile) -Werror -fsyntax-only -I$(common)/lib $(call walker_flags,$(linux_arch)) $(walker_sources) \
	  $(abi_flags) -I$(common)/walker -I$(sframectl_dir) -DFILLERS=0 $(bench)/*.c

lint-manual:
	mandoc -Tlint -Werror $(srcdir)/doc/*.[123]

lint-mypy:
	mypy --strict --no-error-summary --cache-dir=out/lint/mypy $(scripts)/demo/*.py $(bench)/*.py $(srcdir)/examples/*.py

lint-shellcheck:
	cd $(srcdir) && shellcheck --external-sources tools/sframectl/completion.bash module/dkms.conf \
	  $(call our_files,testbed .ci bench common debian module scripts tests,-perm -u+x ! -name '*.py' ! -name rules)
