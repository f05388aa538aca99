# SPDX-License-Identifier: GPL-3.0-or-later

$(call programs,sframectl/remap)

# In so small a file from lld, all the segments begin in the same page.
by_lld := -fuse-ld=lld
$(call library,sframectl/packed,../sframe.loader/leaf,$(by_lld))

# $(call assembled,NAME,SOURCE,FLAGS)
define assembled
test-programs: $(t)/sframectl/lib$(1).so
$(t)/sframectl/lib$(1).so: $(tests)/sframe.sframectl/$(2).s
	@mkdir -p $$(@D)
	$(CC) -shared $(3) -o $$@ $$<
endef
$(eval $(call assembled,signal,signal-frames))
$(eval $(call assembled,sparse,sparse))
$(eval $(call assembled,gap,gap))
$(eval $(call assembled,gap-in-cfi,gap,-Xassembler --defsym=DESCRIBED=1))

$(call programs,sframectl/waiter,-Xlinker --discard-sframe)
$(eval $(call program,sframectl/waiter-static,waiter,-Xlinker --discard-sframe -static))
$(eval $(call program,sframectl/waiter-no-id,waiter,-Xlinker --discard-sframe -Xlinker --build-id=none))

$(call library,sframectl/early,early,$(table))

test-programs: $(t)/sframectl/growing
$(t)/sframectl/growing: $(tests)/sframe.sframectl/growing.go
	@mkdir -p $(@D)
	CGO_ENABLED=0 GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build -o $@ $<
