# SPDX-License-Identifier: GPL-3.0-or-later
# out/sframectl, from its own sources and the kernel's decoder.

.PHONY: sframectl install-sframectl
sframectl: out/sframectl

sframectl_dir := $(srcdir)/tools/sframectl

# A file includes from its own directory and from those before it; "make lint" sees to that.
sframectl_layers := util arch elf table store process commands

# The table library, whose header is table/table.h.  It needs libdw and libelf.
table_sources := $(decoder)/decode.c $(addprefix $(sframectl_dir)/,util/problem.c elf/object.c) \
  $(wildcard $(sframectl_dir)/arch/*.c $(sframectl_dir)/table/*.c)

sframectl_sources := $(sort $(table_sources) $(wildcard $(sframectl_dir)/*/*.c))
sframectl_headers := $(wildcard $(sframectl_dir)/*/*.h) $(decoder_headers) $(abi_headers) \
  $(srcdir)/elf/dl-sframe-format.h
sframectl_flags := $(DEFS) $(decoder_flags) -iquote $(sframectl_dir) $(abi_flags) -iquote $(srcdir)/elf
# "sframectl cache" goes by its own build id to renew the tables that another build made.
sframectl_libraries := -Wl,--build-id=sha1 -pthread -ldw -lelf -ljson-c

out/sframectl: $(sframectl_sources) $(sframectl_headers) Makefile
	@mkdir -p $(@D)
	$(compile) $(sframectl_flags) $(LDFLAGS) -o $@ $(sframectl_sources) $(sframectl_libraries)

# The one that runs on this machine.
build_sframectl := $(if $(cross_prefix),out/build/sframectl,out/sframectl)

out/build/sframectl: $(sframectl_sources) $(sframectl_headers) Makefile
	@mkdir -p $(@D)
	$(compile_for_build) $(sframectl_flags) -o $@ $(sframectl_sources) $(sframectl_libraries)

install-sframectl: out/sframectl
	install -C -D $< '$(DESTDIR)$(bindir)/sframectl'
