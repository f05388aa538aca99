# SPDX-License-Identifier: GPL-3.0-or-later
# The test programs, in out/tests, and the target that runs the suites.

.PHONY: check check-programs test-programs

KERNEL = $(or $(subst $() ,-,$(sort $(filter debug full,$(SUITES)))),default)
tests := $(srcdir)/tests
t := out/tests

check: check-programs
	@cd $(t) && $(tests)/run-tests $(tests) $(builddir) --kernel=$(KERNEL) $(SUITES)

# These two make builds of their own.
usual_builds := $(if $(filter-out dkms packages,$(or $(SUITES),all)), \
  linux-$(KERNEL) glibc guest-tools test-programs)

check-programs: no-check-problems sframectl series $(usual_builds) \
  $(if $(filter assembly,$(SUITES)),assembly-programs) $(if $(filter agreement,$(SUITES)),$(t)/agreement/agreement) \
  $(if $(filter released,$(SUITES)),released-programs) $(if $(filter glibc,$(SUITES)),glibc-variants) \
  $(if $(filter packages,$(SUITES)),debs out/guest/check-calls) \
  $(if $(filter dkms,$(SUITES)),dist out/guest/check-calls) \
  $(if $(filter $(distros),$(KERNEL)),out/linux-$(KERNEL)/neighbours.stamp) \
  $(if $(filter full,$(KERNEL)),out/linux-full/module/dl_sframe.ko)
	@mkdir -p $(t)

# What is being tested depends on how these are compiled, so CFLAGS has no say.
test_flags := -std=gnu11 -D_GNU_SOURCE $(warnings) -Wno-missing-field-initializers \
  -O2 -g -fomit-frame-pointer -I$(common)/lib $(abi_flags)
test_cc := $(CC) $(test_flags)
table := -Wa,--gsframe
pointers_on = $(if $(filter s390x,$(1)),-mbackchain,-fno-omit-frame-pointer)
pointers := $(call pointers_on,$(arch))
separate_code := -Wl,-z,separate-code
one_segment := -Wl,-z,noseparate-code
test_inputs := $(wildcard $(tests)/*/*.h $(common)/*/*.h) $(sframectl_headers) $(wildcard $(tests)/*.mk)
support := $(patsubst $(common)/%.c,$(t)/%.o,$(wildcard $(common)/lib/*.c))

$(support): $(t)/%.o: $(common)/%.c $(test_inputs)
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

$(call programs,$(addprefix syscall/,errors overlap batch stored sysctl accounting),$(table))
$(call programs,walk/walk walk/cache walk/uprobes walk/patience perf/program stock/wrapper loader/script,$(table))

$(call library,walk/table,relay,$(table) $(separate_code))
$(call library,walk/small,sized,$(table) -DFRAME_SIZE=24)
$(call library,walk/large,sized,$(table) -DFRAME_SIZE=88)
$(call library,walk/pointer,relay,$(pointers) -nostartfiles)
$(call library,walk/neither,relay,-DJUNK=record -nostartfiles)
$(call library,walk/neither-own,relay,-DJUNK=relay)
$(call library,walk/neither-callback,relay,-DJUNK=callback)

selftests := out/linux/src/tools/testing/selftests
test-programs: $(addprefix $(t)/syscall/,stacktrace_setup_test walk_test lend_test deferred_test)
$(t)/syscall/%_test: out/linux/tree.stamp
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -D_GNU_SOURCE -Wa,--gsframe $(abi_flags) -I$(selftests) -o $@ \
	  $(selftests)/$(if $(filter deferred,$*),unwind_user,stacktrace_setup)/$(@F).c

$(call programs,store/probe store/limits)
$(eval $(call program,store/libsmall.so,../sframe.walk/sized,-shared -fPIC -DFRAME_SIZE=24))
$(eval $(call program,store/liblarge.so,../sframe.walk/sized,-shared -fPIC -DFRAME_SIZE=88))

# Its own table covers relay(), but not the other function.
$(t)/store/untabled.o: $(tests)/sframe.walk/sized.c
	@mkdir -p $(@D)
	$(test_cc) -fPIC -DFRAME_SIZE=88 -Drelay=untabled -c -o $@ $<
$(eval $(call program,store/libpartial.so,../sframe.walk/sized,\
  -shared -fPIC -DFRAME_SIZE=24 $(table) $(t)/store/untabled.o,$(t)/store/untabled.o))

# Another build, and without the partial table that libsupport.a brings.
test-programs: $(t)/store/probe-bare
$(t)/store/probe-bare: $(tests)/sframe.store/probe.c $(t)/libsupport.a
	@mkdir -p $(@D)
	$(test_cc) -no-pie -o $@ $^ -Wl,--discard-sframe

huge_pages := $(separate_code) -Wl,-z,max-page-size=0x200000
$(call programs,lifetime/objects,$(table) $(huge_pages))
$(call programs,$(addprefix lifetime/,mappings replay sharing stall),$(table))

bind_now := -Wl,-z,now
remapping := $(table) $(call needs,lifetime,remapper)
$(call library,lifetime/remapper,remapper,$(table) $(bind_now))
$(call library,lifetime/onesegment,../sframe.walk/relay,$(table) $(one_segment))
$(call programs,lifetime/remap,$(remapping) $(separate_code),$(t)/lifetime/libremapper.so)
$(eval $(call program,lifetime/remap-onesegment,remap,$(remapping) $(one_segment),\
  $(t)/lifetime/libremapper.so))

oracle_sources := $(addprefix $(tests)/sframe.oracle/,focus.c shadow.c tally.c tracee.c $(arch).c)
$(call programs,oracle/oracle,$(CPPFLAGS) $(oracle_sources) -ldw,$(oracle_sources))
$(foreach offset,16 24 32,$(eval $(call program,oracle/offset-$(offset),spoiled,$(table) -no-pie -DOFFSET=$(offset))))

test-programs: $(t)/oracle/generate
$(t)/oracle/generate: $(tests)/sframe.oracle/generate.c $(test_inputs)
	@mkdir -p $(@D)
	$(compile_for_build) -I$(common)/lib -o $@ $<

cxx_runtime := $(addprefix $(t)/oracle/,libstdc++.so.6 libgcc_s.so.1)
test-programs: $(cxx_runtime)
$(cxx_runtime): $(build_sframectl)
	@mkdir -p $(@D)
	$< add -o $@ $(guest_root)$(system_libdir)/$(@F) > /dev/null

idioms := $(tests)/sframe.flow/idioms-$(arch).S
$(call programs,flow/idioms,-s $(idioms),$(idioms) $(tests)/sframe.flow/idioms.inc)

# It runs on this machine, whichever root it is given.
$(t)/agreement/agreement: $(tests)/sframe.agreement/agreement.c $(common)/lib/check.c \
  $(call objects,$(build_variant),$(table_sources)) $(test_inputs)
	@mkdir -p $(@D)
	$(compile_for_build) -I$(common)/lib $(sframectl_flags) -o $@ $(filter %.c %.o,$^) $(table_libraries)

live_sources := $(table_sources) $(wildcard $(addprefix $(sframectl_dir)/,live/*.c util/allocate.c))
$(t)/agreement/live: $(tests)/sframe.agreement/live.c $(common)/lib/check.c $(test_inputs) \
  $(call objects,$(build_variant),$(live_sources))
	@mkdir -p $(@D)
	$(compile_for_build) -I$(common)/lib $(sframectl_flags) -o $@ $(filter %.c %.o,$^) $(table_libraries)

include $(tests)/sframe.assembly/workloads.mk
include $(tests)/sframe.lend/lend.mk
include $(tests)/sframe.jit/jit.mk
include $(tests)/sframe.module/module.mk
include $(tests)/sframe.names/names.mk
include $(tests)/sframe.record/record.mk

$(call library,perf/compare,compare,$(table))
$(call library,perf/sorter,sorter,$(table),compare)

far_text := -DFAR_TEXT -Wl,--section-start=far_text=0x100000
far_table := -Wl,--section-start=.sframe=0x100000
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
	$(cross_prefix)objcopy --remove-section=.sframe $< $@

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
our_static_libc := -static -B$(builddir)/out/glibc/root$(system_libdir) -Wl,--no-warnings
$(call programs,loader/dynamic,$(table))
$(eval $(call program,loader/dynamic-static,dynamic,-DSTATIC $(table) $(our_static_libc),\
  out/glibc/root.stamp))

ifeq ($(arch),x86_64)
include $(tests)/x86_64.mk
endif
