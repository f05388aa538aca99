# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that our loader cannot reach.

$(eval $(call program,lend/crowd,../sframe.outside/crowd))
$(eval $(call program,lend/flood,../sframe.outside/flood))
$(eval $(call program,lend/busy-tabled,busy,$(table) -falign-functions=256 -Xlinker --emit-relocs))
test-programs: $(addprefix $(t)/lend/,busy-musl busy-bolted box/gawk count.ll)

$(t)/lend/busy-bolted: $(t)/lend/busy-tabled
	llvm-bolt -use-old-text -no-huge-pages -hot-text=0 -align-text=16 -reorder-functions=random -o $@ $< > $@.log 2>&1
	grep -q 'using original .text' $@.log

$(t)/lend/count.ll: $(tests)/sframe.outside/count.c
	@mkdir -p $(@D)
	clang -S -emit-llvm -o $@ $<

$(t)/lend/busy-musl: $(tests)/sframe.lend/busy.c
	@mkdir -p $(@D)
	musl-gcc $(test_flags) -o $@ $<

# Debian's own gawk and C library, for /opt/box.  In the guest, ours lies over that library.
$(t)/lend/box/gawk: $(tests)/sframe.outside/programs.mk
	@mkdir -p $(@D)
	cp -L -t $(@D) $$(ldd /usr/bin/gawk | grep -o '/[^ ]*')
	patchelf --set-interpreter /opt/box/$(notdir $(loader)) --force-rpath --set-rpath /opt/box --output $@ /usr/bin/gawk
