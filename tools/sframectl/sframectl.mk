# SPDX-License-Identifier: GPL-3.0-or-later
# out/sframectl, from its own sources and the kernel's decoder.

.PHONY: sframectl install-sframectl
sframectl: out/sframectl

sframectl_dir := $(srcdir)/tools/sframectl
unit_dir = $(prefix)/lib/systemd/system
completion_dir = $(datarootdir)/bash-completion/completions

# A file includes from its own directory and from those before it; "make lint" sees to that.
sframectl_layers := util arch elf flow table live runtimes store process lend naming profile commands

omitted_sources := $(if $(zydis_library),,$(sframectl_dir)/arch/x86_64-instructions.c)

# The table library, whose header is table/table.h.
table_sources := $(decoder)/decode.c $(addprefix $(sframectl_dir)/,util/problem.c elf/links.c elf/object.c) \
  $(filter-out $(omitted_sources),$(wildcard $(patsubst %,$(sframectl_dir)/%/*.c,arch flow table)))
table_libraries := $(zydis_library) -lcapstone -lelf

sframectl_sources := $(sort $(table_sources) $(filter-out $(omitted_sources),$(wildcard $(sframectl_dir)/*/*.c)))
sframectl_headers := $(wildcard $(sframectl_dir)/*/*.h) $(decoder_headers) $(abi_headers) \
  $(srcdir)/elf/dl-sframe-format.h
sframectl_flags := $(DEFS) $(decoder_flags) -iquote $(sframectl_dir) $(abi_flags) -iquote $(srcdir)/elf
# "sframectl cache" goes by its own build id to renew the tables that another build made.
sframectl_libraries := -Wl,--build-id=sha1 -pthread $(table_libraries) -lacl -ldw -liberty -ljson-c -lnettle -lseccomp -lz

# $(call objects,VARIANT,SOURCES), which $(call variant,VARIANT,COMPILER) says how to make.
objects = $(patsubst $(srcdir)/%.c,out/objects/$(1)/%.o,$(2))
define variant
out/objects/$(1)/%.o: $(srcdir)/%.c $(sframectl_headers) Makefile
	@mkdir -p $$(@D)
	$(2) $$(sframectl_flags) -c -o $$@ $$<
endef

$(eval $(call variant,host,$$(compile)))
out/sframectl: $(call objects,host,$(sframectl_sources))
	$(compile) $(LDFLAGS) -o $@ $^ $(sframectl_libraries)

# The one that runs on this machine.
build_sframectl := $(if $(cross_prefix),out/build/sframectl,out/sframectl)
build_variant := $(if $(cross_prefix),build,host)

$(eval $(call variant,build,$$(compile_for_build)))
out/build/sframectl: $(call objects,build,$(sframectl_sources))
	@mkdir -p $(@D)
	$(compile_for_build) -o $@ $^ $(sframectl_libraries)

install-sframectl: out/sframectl
	install -C -D $< '$(DESTDIR)$(bindir)/sframectl'
	install -C -D -m 644 -t '$(DESTDIR)$(unit_dir)' $(sframectl_dir)/sframectl-lend.service
	install -C -D -m 644 $(sframectl_dir)/completion.bash '$(DESTDIR)$(completion_dir)/sframectl'
