# SPDX-License-Identifier: GPL-3.0-or-later
# The kernels: out/linux-VARIANT/image, for the variants named below.

.PHONY: linux
linux: out/linux-default/image

kconfig = $(patsubst %,$(scripts)/kconfig/%.config,common x86_64 $(1))

# Each tree.stamp changes only when its tree does.
out/linux/tree.stamp: FORCE
	@$(scripts)/sync-tree $(linux_source) $(@D) \
	  $(srcdir)/patches/linux $(srcdir)/linux .
out/linux-unpatched/tree.stamp: FORCE
	@$(scripts)/sync-tree $(linux_source) $(@D)

# $(call kernel,VARIANT,TREE,FRAGMENTS)
define kernel
out/linux-$(1)/image: out/$(2)/tree.stamp $(call kconfig,$(3)) \
  $(scripts)/build-linux
	+@MAKE=$$(MAKE) CC='$$(CC)' $(scripts)/run-step 'building Linux ($(1))' \
	  $$(@D)/build.log $(scripts)/build-linux out/$(2)/src $$(@D) \
	  $(call kconfig,$(3))
endef

$(eval $(call kernel,default,linux,patched))
$(eval $(call kernel,debug,linux,patched debug))
$(eval $(call kernel,stock,linux-unpatched,))
$(eval $(call kernel,stock-debug,linux-unpatched,debug))
