# SPDX-License-Identifier: GPL-3.0-or-later
# The module for unpatched kernels: its source for DKMS, and a build for each of the guest's kernels.

.PHONY: install-module uninstall-module

module_dir := $(srcdir)/module
module_source_dir = $(prefix)/src/$(distname)

# Relative to module/, and then to the top.
module_files := $(patsubst $(module_dir)/%,%,$(wildcard $(addprefix $(module_dir)/,*.[ch] include/*/*.h include/*/*/*.h))) \
  Kbuild check-kernel
shared_files := $(patsubst $(srcdir)/%,%,$(filter-out %/sframe_host.h %/sframe_nmi.h $(walker)/registry/%, \
  $(wildcard $(walker)/*.[ch] $(walker)/*/*.[ch] $(addprefix $(srcdir)/linux/,include/linux/*.h include/*/*/*.h \
    arch/arm64/include/asm/sframe.h arch/arm64/kernel/*.c arch/x86/include/asm/sframe.h))))
module_inputs := $(addprefix $(module_dir)/,$(module_files)) $(addprefix $(srcdir)/,$(shared_files))

# $(call copy_module,DIRECTORY); this keeps the files' times, and so a build's objects.
copy_module = mkdir -p $(1) && tar -cf - -C $(module_dir) $(module_files) -C $(srcdir) $(shared_files) \
  --mode=go=rX,u+rw | tar -xf - -C $(1) --no-same-owner

install-module:
	$(call copy_module,'$(DESTDIR)$(module_source_dir)')
	sed 's/#MODULE_VERSION#/$(version)/' $(module_dir)/dkms.conf > '$(DESTDIR)$(module_source_dir)/dkms.conf'

uninstall-module:
	rm -rf '$(DESTDIR)$(module_source_dir)'

# Debian's headers name a compiler by its version.  Sparse and warnings are for "make lint".
kbuild_module = $(MAKE) -s -C $(1)/obj M=$(builddir)/$(1)/$(2) CC='$(CC)' CROSS_COMPILE=$(cross_prefix) \
  CONFIG_DEBUG_INFO_BTF_MODULES=

.PRECIOUS: out/linux-%/module/dl_sframe.ko
out/linux-%/module/dl_sframe.ko: out/linux-%/image $(module_inputs)
	@$(call copy_module,$(@D))
	+@$(common)/run-step 'building the module ($*)' $(@D).log $(call kbuild_module,out/linux-$*,module) modules
	@touch $@

out/linux-%/module.stamp: out/linux-%/module/dl_sframe.ko $(scripts)/build/install-modules
	@$(scripts)/build/install-modules $(@D) $<
	@touch $@
