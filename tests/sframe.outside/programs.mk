# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that our loader cannot reach.

$(eval $(call program,lend/crowd,../sframe.outside/crowd))
test-programs: $(addprefix $(t)/lend/,busy-musl box/gawk)

$(t)/lend/busy-musl: $(tests)/sframe.lend/busy.c
	@mkdir -p $(@D)
	musl-gcc $(test_flags) -o $@ $<

# Debian's own gawk and C library, for /opt/box.  In the guest, ours lies over that library.
$(t)/lend/box/gawk: $(tests)/sframe.outside/programs.mk
	@mkdir -p $(@D)
	cp -L -t $(@D) $$(ldd /usr/bin/gawk | grep -o '/[^ ]*')
	patchelf --set-interpreter /opt/box/$(notdir $(loader)) --force-rpath --set-rpath /opt/box --output $@ /usr/bin/gawk
