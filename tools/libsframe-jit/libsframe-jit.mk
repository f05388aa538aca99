# SPDX-License-Identifier: GPL-3.0-or-later
# out/lib: the library for JIT compilers.

.PHONY: libsframe-jit install-libsframe-jit uninstall-libsframe-jit

jit_dir := $(srcdir)/tools/libsframe-jit
jit_soname := libsframe-jit.so.1
jit_files := $(jit_soname) libsframe-jit.so sframe-jit.pc
libsframe-jit: $(addprefix out/lib/,$(jit_files))

jit_sources := $(wildcard $(jit_dir)/*.c)
jit_headers := $(wildcard $(jit_dir)/*.h)
jit_flags := -iquote $(jit_dir)

# The linker keeps what it uses of the table library, which leaves out libelf and the other architectures.
jit_objects := $(call objects,jit,$(jit_sources) $(table_sources))
jit_link = $(compile) $(LDFLAGS) -shared -pthread -Wl,--gc-sections,--as-needed,-z,defs,-z,nodelete
jit_decoder := $(if $(filter x86_64,$(arch)),$(zydis_library),$(if $(filter aarch64,$(arch)),-lcapstone))

$(eval $(call variant,jit,$$(compile) $$(jit_flags) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections))
$(call objects,jit,$(jit_sources)): $(jit_headers)

out/lib/$(jit_soname): $(jit_objects) $(jit_dir)/libsframe-jit.map
	@mkdir -p $(@D)
	$(jit_link) -Wl,-soname,$(@F),--version-script=$(jit_dir)/libsframe-jit.map -o $@ $(jit_objects) $(jit_decoder)

out/lib/libsframe-jit.so: out/lib/$(jit_soname)
	ln -sf $(<F) $@

out/lib/sframe-jit.pc: Makefile
	@mkdir -p $(@D)
	printf '%s\n' 'includedir=$(includedir)' 'libdir=$(libdir)' '' 'Name: sframe-jit' 'Version: $(version)' \
	  'Description: Stack traces through generated code' 'Cflags: -I$${includedir}' \
	  'Libs: -L$${libdir} -lsframe-jit' > $@

install-libsframe-jit: libsframe-jit
	install -C -D -m 644 -t '$(DESTDIR)$(libdir)' out/lib/$(jit_soname)
	ln -sfn $(jit_soname) '$(DESTDIR)$(libdir)/libsframe-jit.so'
	install -C -D -m 644 -t '$(DESTDIR)$(libdir)/pkgconfig' out/lib/sframe-jit.pc
	install -C -D -m 644 -t '$(DESTDIR)$(includedir)' $(jit_dir)/sframe-jit.h
	install -C -D -m 644 -t '$(DESTDIR)$(mandir)/man3' $(srcdir)/doc/sframe-jit.3

uninstall-libsframe-jit:
	rm -f $(patsubst %,'$(DESTDIR)$(libdir)/%',$(jit_files:%.pc=pkgconfig/%.pc)) \
	  '$(DESTDIR)$(includedir)/sframe-jit.h' '$(DESTDIR)$(mandir)/man3/sframe-jit.3'
