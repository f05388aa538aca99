# SPDX-License-Identifier: GPL-3.0-or-later
# The kernels: the target linux-VARIANT makes out/linux-VARIANT/image, and any modules.

.PHONY: linux
linux: linux-default

kconfig = $(patsubst %,$(scripts)/build/kconfig/%.config,common $(arch) $(1))

# Each tree.stamp changes only when its tree does.
out/linux/tree.stamp: FORCE no-tree-problems
	@$(scripts)/build/sync-tree $(linux_source) $(@D) \
	  $(srcdir)/patches/linux $(srcdir)/linux .
out/linux-unpatched/tree.stamp: FORCE no-tree-problems
	@$(scripts)/build/sync-tree $(linux_source) $(@D)

# $(call kernel,VARIANT,TREE,FRAGMENTS)
define kernel
.PHONY: linux-$(1)
linux-$(1): out/linux-$(1)/image $(if $(filter full,$(3)),out/linux-$(1)/modules.stamp) \
  $(if $(filter module,$(3)),out/linux-$(1)/module.stamp)

out/linux-$(1)/image: out/$(2)/tree.stamp $(call kconfig,$(3)) \
  $(scripts)/build/build-linux
	+@MAKE=$$(MAKE) CC='$$(CC)' $(common)/run-step 'building Linux ($(1))' \
	  $$(@D)/build.log $(scripts)/build/build-linux $(builddir) out/$(2)/src $$(@D) \
	  $(call kconfig,$(3))
endef

$(eval $(call kernel,default,linux,patched))
$(eval $(call kernel,stock,linux-unpatched,))
$(foreach extras,debug full debug-full 64k debug-64k,\
  $(eval $(call kernel,$(extras),linux,patched $(subst -, ,$(extras))))\
  $(eval $(call kernel,stock-$(extras),linux-unpatched,$(subst -, ,$(extras)))))

# For the module, with the checkers.
$(eval $(call kernel,module-debug,linux-unpatched,debug module))

out/linux-%/modules.stamp: out/linux-%/image $(scripts)/build/build-lttng
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step "building LTTng's modules ($*)" \
	  $(@D)/modules.log $(scripts)/build/build-lttng $(@D)
	@touch $@

# Debian's configuration: "package" has all its drivers, and "debian" those of a virtual machine.
debian_inputs := $(scripts)/build/configure-like-debian $(patsubst %,$(scripts)/build/kconfig/%.config,patched package) \
  $(wildcard /usr/src/linux-config-*/config.amd64_none_amd64.xz)

out/linux-debian/differences: $(scripts)/build/kconfig/vm-drivers.list
out/linux-debian/differences out/linux-package/differences: out/linux/tree.stamp $(debian_inputs)
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step 'configuring Linux as Debian does' $(@D)/configure.log \
	  $(scripts)/build/configure-like-debian out/linux/src $(@D) $(filter %.list,$^)

.PHONY: linux-debian
linux-debian: out/linux-debian/initramfs

out/linux-debian/image: out/linux-debian/differences $(scripts)/build/build-debian-linux
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step 'building Linux (debian)' $(@D)/build.log \
	  $(scripts)/build/build-debian-linux out/linux/src $(@D)

out/linux-%/initramfs: out/linux-%/image out/guest/init $(scripts)/build/make-initramfs
	@$(scripts)/build/make-initramfs $(@D) out/guest/init

# Debian's own binaries.  One stays as it was fetched until its directory is removed.
distros := trixie forky experimental

.PHONY: $(distros:%=linux-%)
$(distros:%=linux-%): linux-%: out/linux-%/initramfs out/linux-%/module.stamp

# Both run depmod.
$(distros:%=out/linux-%/module.stamp): out/linux-%/module.stamp: | out/linux-%/initramfs

$(distros:%=out/linux-%/image): out/linux-%/image: $(scripts)/build/fetch-debian-linux
	@mkdir -p $(@D)
	@$(common)/run-step "fetching Debian's kernel ($*)" $(@D)/fetch.log $< $(builddir) $* $(@D)
