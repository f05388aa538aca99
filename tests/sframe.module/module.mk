# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the module's suite.  None has a table of its own.

$(call programs,module/device module/busy)

# A livepatch for each function that the module hooks.
out/linux-%/neighbours.stamp: out/linux-%/module.stamp $(wildcard $(tests)/sframe.module/neighbours/*)
	@cp -rT $(tests)/sframe.module/neighbours $(@D)/neighbours
	+@$(common)/run-step 'building livepatches' $(@D)/neighbours.log $(call kbuild_module,$(@D),neighbours) modules
	@touch $@

ifeq ($(arch),x86_64)
test-programs: $(t)/module/spin32
$(t)/module/spin32: $(tests)/sframe.module/spin32.c
	@mkdir -p $(@D)
	i686-linux-gnu-gcc -O0 -static -o $@ $<
endif
