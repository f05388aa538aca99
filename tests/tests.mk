# SPDX-License-Identifier: GPL-3.0-or-later
# The test programs, in out/tests, and the target that runs the suites.

.PHONY: check check-programs test-programs

KERNEL = $(or $(subst $() ,-,$(sort $(filter debug full,$(SUITES)))),default)
tests := $(srcdir)/tests
t := out/tests

check: check-programs
	@cd $(t) && $(scripts)/run-tests $(tests) $(builddir) --kernel=$(KERNEL) $(SUITES)

check-programs: no-check-problems sframectl linux-$(KERNEL) glibc guest-tools test-programs \
  $(if $(filter glibc,$(SUITES)),glibc-variants)

include $(tests)/sframe.glibc/variants.mk

# What is being tested depends on how these are compiled, so CFLAGS has no say.
test_cc := $(CC) -std=gnu11 -D_GNU_SOURCE $(warnings) -Wno-missing-field-initializers \
  -O2 -g -fomit-frame-pointer -I$(tests)/lib $(abi_flags)
table := -Wa,--gsframe
test_inputs := $(wildcard $(tests)/*/*.h) $(sframectl_headers) $(tests)/tests.mk
support := $(patsubst $(tests)/%.c,$(t)/%.o,$(wildcard $(tests)/lib/*.c))

$(support): $(t)/%.o: $(tests)/%.c $(test_inputs)
	@mkdir -p $(@D)
	$(test_cc) $(table) -c -o $@ $<

$(t)/libsupport.a: $(support)
	rm -f $@ && $(AR) rc $@ $^

# $(call program,SUITE/NAME,SOURCE,FLAGS,PREREQUISITES)
define program
test-programs: $(t)/$(1)
$(t)/$(1): $(tests)/sframe.$(dir $(1))$(2).c $(4) $(t)/libsupport.a $(test_inputs)
	@mkdir -p $$(@D)
	$(test_cc) -o $$@ $$< -L$$(@D) $(3) $(t)/libsupport.a
endef
programs = $(foreach name,$(1),$(eval $(call program,$(name),$(notdir $(name)),$(2),$(3))))

# $(call library,SUITE/NAME,SOURCE,FLAGS,NEEDED-NAMES)
needs = -Wl,--no-as-needed,-rpath,$(builddir)/$(t)/$(1) $(2:%=-l%)
library = $(eval $(call program,$(dir $(1))lib$(notdir $(1)).so,$(2),\
  -shared -fPIC $(3) $(call needs,$(dir $(1)),$(4)),$(4:%=$(t)/$(dir $(1))lib%.so)))

sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
decoder_sources := $(decoder)/decode.c $(decoder)/step.c $(tests)/sframe.decoder/describe.c \
  $(addprefix $(sframectl_dir)/,rules.c util.c)
$(call programs,decoder/decode decoder/step decoder/against-readelf,\
  $(sanitize) $(sframectl_flags) $(decoder_sources) -lelf,$(decoder_sources))

stub_sources := $(decoder)/decode.c $(addprefix $(sframectl_dir)/,object.c rules.c stubs.c util.c)
$(call programs,sframectl/stubs,$(sframectl_flags) $(stub_sources) -lelf,$(stub_sources))
$(call programs,sframectl/oracle,$(decoder_flags) $(decoder)/decode.c -ldw -lelf,$(decoder)/decode.c)
$(call programs,sframectl/corrupt)

test-programs: $(addprefix $(t)/,sframectl/sanitized sframectl/libpartial.so programs/c++ programs/rust)

$(t)/sframectl/sanitized: $(sframectl_sources) $(test_inputs)
	@mkdir -p $(@D)
	$(test_cc) -O1 $(sanitize) $(sframectl_flags) -o $@ $(sframectl_sources) $(sframectl_libraries)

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

$(call programs,$(addprefix syscall/,errors overlap batch sysctl accounting),$(table))
$(call programs,syscall/compat,-m32 -static -nostdlib -fno-pie -ffreestanding)
$(call programs,walk/walk walk/cache walk/ends walk/uprobes perf/program stock/wrapper loader/script \
  sframectl/spin,$(table))

$(call library,walk/table,relay,$(table))
$(call library,walk/small,sized,$(table) -DFRAME_SIZE=24)
$(call library,walk/large,sized,$(table) -DFRAME_SIZE=88)
$(call library,walk/pointer,relay,-fno-omit-frame-pointer -nostartfiles)
$(call library,walk/neither,relay,-DJUNK=record -nostartfiles)
$(call library,walk/neither-own,relay,-DJUNK=relay)
$(call library,walk/neither-callback,relay,-DJUNK=callback)

test-programs: $(t)/syscall/selftest
$(t)/syscall/selftest: out/linux/tree.stamp
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -D_GNU_SOURCE $(abi_flags) -Iout/linux/src/tools/testing/selftests -o $@ \
	  out/linux/src/tools/testing/selftests/stacktrace_setup/stacktrace_setup_test.c

huge_pages := -Wl,-z,max-page-size=0x200000
$(call programs,lifetime/objects,$(table) $(huge_pages))
$(call programs,$(addprefix lifetime/,mappings replay sharing stall) sandbox/seccomp debug/faults \
  $(addprefix hostile/,chaos churn limits model),$(table))

$(call programs,tracers/work tracers/pages,$(table))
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

fuzzers := $(addprefix $(t)/fuzz/,decoder walker sframectl)
test-programs: $(fuzzers)
$(t)/fuzz/decoder: $(decoder)/decode.c $(decoder)/step.c
$(t)/fuzz/walker: $(walker_sources)
$(t)/fuzz/sframectl: $(sframectl_sources)
$(fuzzers): $(t)/fuzz/%: $(tests)/sframe.fuzz/%.c $(decoder_headers) $(sframectl_headers)
	@mkdir -p $(@D)
	clang -std=gnu11 -D_GNU_SOURCE -Wall -O2 -g -fsanitize=fuzzer $(sanitize) $(sframectl_flags) \
	  -Dmain=unused_main -o $@ $(filter %.c,$^) $(sframectl_libraries)

oracle_sources := $(addprefix $(tests)/sframe.oracle/,shadow.c tally.c tracee.c)
$(call programs,oracle/oracle,$(oracle_sources) -ldw,$(oracle_sources))
$(call programs,oracle/generate)
$(foreach offset,16 24 32,$(eval $(call program,oracle/offset-$(offset),spoiled,$(table) -no-pie -DOFFSET=$(offset))))

case_sources := $(addprefix $(tests)/sframe.oracle/,control.c frames.c library.c signals.c)
stock_libc := $(addprefix $(t)/oracle/stock/,ld-linux-x86-64.so.2 libc.so.6)
on_stock_libc := -Wl,--dynamic-linker=$(builddir)/$(firstword $(stock_libc)),-rpath,$(builddir)/$(t)/oracle/stock
$(eval $(call program,oracle/tableless,cases,\
  -fno-omit-frame-pointer $(on_stock_libc) $(case_sources),$(case_sources) $(stock_libc)))

$(stock_libc):
	install -D $(system_libdir)/$(@F) $@

cxx_runtime := $(addprefix $(t)/oracle/,libstdc++.so.6 libgcc_s.so.1)
test-programs: $(cxx_runtime)
$(cxx_runtime): out/sframectl
	@mkdir -p $(@D)
	out/sframectl add -o $@ $(system_libdir)/$(@F) > /dev/null

$(call library,perf/compare,compare,$(table))
$(call library,perf/sorter,sorter,$(table),compare)

far_text := -DFAR_TEXT -Wl,--section-start=far_text=0x100000
far_table := -Wl,--section-start=.sframe=0x100000
one_segment := -Wl,-z,noseparate-code
nodelete := -Wl,-z,nodelete
absent_name := -Wl,-soname,libdoes-not-exist.so
filter := -Wl,--filter=libleaf.so
copies := $(addprefix copy,$(shell seq 100))
$(call library,loader/leaf,leaf,$(table))
$(call library,loader/bare,leaf)
$(call library,loader/user,leaf,$(table),leaf)
$(call library,loader/many,leaf,$(table),$(copies))
$(call library,loader/twotexts,leaf,$(table) $(far_text))
$(call library,loader/fartable,leaf,$(table) $(far_table))
$(call library,loader/onesegment,leaf,$(table) $(one_segment))
$(call library,loader/nodelete,leaf,$(table) $(nodelete))
$(call library,loader/filter,leaf,$(table) $(filter))
$(call library,loader/unresolved,leaf,$(table) -DUNRESOLVED,leaf)
$(call library,loader/absent,leaf,$(absent_name))
$(call library,loader/orphan,leaf,$(table),leaf absent)
$(call library,loader/witness,witness,$(table))
$(call library,loader/audit,audit,$(table))
$(call library,loader/decline,audit,$(table) -DDECLINE)

test-programs: $(t)/loader/libstripped.so $(t)/loader/libversion1.so

$(copies:%=$(t)/loader/lib%.so): $(t)/loader/libleaf.so
	cp $< $@

$(t)/loader/libstripped.so: $(t)/loader/libleaf.so
	objcopy --remove-section=.sframe $< $@

$(t)/loader/libversion1.so: $(t)/loader/libleaf.so
	cp $< $@
	printf '\1' | dd of=$@ bs=1 conv=notrunc status=none \
	  seek=$$(($$(readelf -lW $< | awk '/GNU_SFRAME/ { print $$2 }') + 2))

startup_needs := witness user twotexts bare
startup_flags := $(table) $(call needs,loader,$(startup_needs))
startup_libraries := $(startup_needs:%=$(t)/loader/lib%.so)
$(call programs,loader/startup,$(startup_flags),$(startup_libraries))
$(eval $(call program,loader/startup-fixed,startup,-no-pie $(startup_flags),$(startup_libraries)))

# The linker's warning about dlopen in a static program is what this is for.
our_static_libc := -static -L$(builddir)/out/glibc/root$(system_libdir) -Wl,--no-warnings
$(call programs,loader/dynamic,$(table))
$(eval $(call program,loader/dynamic-static,dynamic,-DSTATIC $(table) $(our_static_libc),\
  out/glibc/root.stamp))
