# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the suites that run only on x86-64.

include $(tests)/sframe.glibc/variants.mk

sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
decoder_sources := $(decoder)/decode.c $(decoder)/step.c $(tests)/sframe.decoder/describe.c \
  $(sframectl_dir)/arch/rules.c
$(call programs,decoder/decode decoder/extension decoder/step decoder/against-readelf,\
  $(sanitize) $(sframectl_flags) $(decoder_sources) -lelf,$(decoder_sources))

$(eval $(call variant,shared,$$(test_cc) -fPIC))
$(eval $(call variant,sanitized,$$(test_cc) -O1 $$(sanitize)))
shared_table := $(call objects,shared,$(table_sources))
sanitized_table := $(call objects,sanitized,$(table_sources))

failing_allocations := -Wl,--wrap=calloc,--wrap=reallocarray
$(call programs,sframectl/stubs,$(sframectl_flags) $(shared_table) $(table_libraries),$(shared_table))
$(call programs,sframectl/library,\
  $(sanitize) $(failing_allocations) $(sframectl_flags) $(sanitized_table) $(table_libraries),$(sanitized_table))
$(call programs,sframectl/oracle,$(decoder_flags) $(decoder)/decode.c -ldw -lelf,$(decoder)/decode.c)
$(call programs,sframectl/corrupt)

test-programs: $(addprefix $(t)/,sframectl/sanitized sframectl/libtable.so sframectl/libpartial.so \
  programs/c++ programs/rust)

$(t)/sframectl/libtable.so: $(shared_table)
	@mkdir -p $(@D)
	$(test_cc) -shared -Wl,-z,defs -o $@ $^ $(table_libraries)

$(t)/sframectl/sanitized: $(call objects,sanitized,$(sframectl_sources))
	@mkdir -p $(@D)
	$(test_cc) $(sanitize) -o $@ $^ $(sframectl_libraries)

# Only the first of its files has a table.
$(t)/sframectl/libpartial.so: $(tests)/sframe.loader/leaf.c $(tests)/sframe.sframectl/by-hand.s
	@mkdir -p $(@D)
	$(test_cc) $(table) -fPIC -c -o $@.o $<
	$(CC) -shared -o $@ $@.o $(tests)/sframe.sframectl/by-hand.s

$(t)/programs/c++: $(tests)/sframe.programs/work.cc
	@mkdir -p $(@D)
	clang++ -O2 -fuse-ld=lld -o $@ $<

$(t)/programs/rust: $(tests)/sframe.programs/work.rs
	@mkdir -p $(@D)
	rustc -O -o $@ $<

$(call programs,syscall/compat,-m32 -static -nostdlib -fno-pie -ffreestanding)
$(call programs,walk/ends walk/planted sframectl/spin sandbox/seccomp debug/faults debug/bpf-exec \
  $(addprefix hostile/,chaos churn limits model),$(table))

$(call programs,tracers/work tracers/pages,$(table))
$(call programs,tracers/copies,$(table) $(tests)/sframe.tracers/server.c,$(tests)/sframe.tracers/server.c)
$(eval $(call program,tracers/fixed,work,$(table) -no-pie))

test-programs: $(t)/tracers/jit.c
$(t)/tracers/jit.c: $(srcdir)/examples/jit.c
	install -D $< $@

victim_of = $(table) -DLIBRARY='"$(builddir)/$(t)/$(1)"'
$(call programs,sandbox/victim,$(call victim_of,walk/libtable.so))
$(eval $(call program,sandbox/victim-asan,victim,$(call victim_of,walk/libtable.so) -fsanitize=address))

test-programs: $(t)/sandbox/go $(t)/sandbox/victim-32

$(t)/sandbox/go: $(tests)/sframe.sandbox/victim.go
	GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build -o $@ $<

i386_libc = $(dir $(shell i686-linux-gnu-gcc -print-file-name=libc.so.6))
$(t)/sandbox/victim-32: $(tests)/sframe.sandbox/victim.c $(tests)/sframe.walk/relay.c
	@mkdir -p $(@D)
	i686-linux-gnu-gcc -shared -fPIC -o $@.so $(tests)/sframe.walk/relay.c
	i686-linux-gnu-gcc -DLIBRARY='"$(builddir)/$@.so"' -o $@ $< \
	  -Wl,-rpath,$(i386_libc),--dynamic-linker=$(i386_libc)ld-linux.so.2

$(call programs,fuzz/against-libsframe,$(decoder_flags) $(decoder)/decode.c -lsframe,$(decoder)/decode.c)

fuzz_cc = clang -std=gnu11 -D_GNU_SOURCE -Wall -O2 -g -fsanitize=fuzzer $(sanitize) $(call walker_flags,x86) \
  -Dmain=unused_main
$(eval $(call variant,fuzzed,$$(fuzz_cc)))

fuzzers := $(addprefix $(t)/fuzz/,decoder flow live walker sframectl)
test-programs: $(fuzzers)
$(t)/fuzz/decoder: $(call objects,fuzzed,$(decoder)/decode.c $(decoder)/step.c)
$(t)/fuzz/flow: $(call objects,fuzzed,$(table_sources))
$(t)/fuzz/live: $(call objects,fuzzed,$(live_sources))
$(t)/fuzz/walker: $(call objects,fuzzed,$(walker_sources))
$(t)/fuzz/sframectl: $(call objects,fuzzed,$(sframectl_sources))
$(fuzzers): $(t)/fuzz/%: $(tests)/sframe.fuzz/%.c $(sframectl_headers)
	@mkdir -p $(@D)
	$(fuzz_cc) $(sframectl_flags) -o $@ $(filter %.c %.o,$^) $(sframectl_libraries)

case_sources := $(addprefix $(tests)/sframe.oracle/,control.c frames.c library.c signals.c)
stock_libc := $(addprefix $(t)/oracle/stock/,ld-linux-x86-64.so.2 libc.so.6)
on_stock_libc := -Wl,--dynamic-linker=$(builddir)/$(firstword $(stock_libc)),-rpath,$(builddir)/$(t)/oracle/stock
$(eval $(call program,oracle/tableless,cases,\
  -fno-omit-frame-pointer $(on_stock_libc) $(case_sources),$(case_sources) $(stock_libc)))

$(stock_libc):
	install -D $(system_libdir)/$(@F) $@

# $(call unit_test,ARCH,NAME,SOURCES,FLAGS); static, so that qemu-user needs no root.
define unit_test
test-programs: $(t)/decoder/$(1)/$(2)
$(t)/decoder/$(1)/$(2): $(3) $(common)/lib/check.c $(test_inputs)
	@mkdir -p $$(@D)
	$(1)-linux-gnu-gcc $(test_flags) -g0 -static $(table) -o $$@ $(3) $(common)/lib/check.c $(4)
endef

$(t)/decoder/%/relay.o: $(tests)/sframe.walk/relay.c
	@mkdir -p $(@D)
	$*-linux-gnu-gcc -O2 $(call pointers_on,$*) -c -o $@ $<

walker_test = $(eval $(call unit_test,$(1),$(3),$(tests)/sframe.decoder/walker.c $(common)/walker/self.c \
  $(tests)/sframe.oracle/frames.c $(walker_sources) $(t)/decoder/$(1)/relay.o,\
  -I$(common)/walker $(call walker_flags,$(2)) $(4)))
$(call walker_test,x86_64,x86,walker)
$(call walker_test,aarch64,arm64,walker)
$(call walker_test,aarch64,arm64,walker-a-key,-mbranch-protection=pac-ret)
$(call walker_test,aarch64,arm64,walker-b-key,-mbranch-protection=pac-ret+leaf+b-key)
$(call walker_test,s390x,s390,walker)

cached_test = $(eval $(call unit_test,$(1),cached,$(tests)/sframe.decoder/cached.c $(common)/walker/self.c \
  $(walker_sources),-I$(common)/walker $(call walker_flags,$(2))))
$(call cached_test,x86_64,x86)
$(call cached_test,aarch64,arm64)
$(call cached_test,s390x,s390)

$(foreach target,x86_64 aarch64 s390x,$(foreach name,decode step,$(eval $(call unit_test,$(target),$(name),\
  $(tests)/sframe.decoder/$(name).c $(common)/lib/table.c $(decoder_sources),$(sframectl_flags)))))

include $(wildcard $(tests)/sframe.*/programs.mk)
