# SPDX-License-Identifier: GPL-3.0-or-later
# The benchmarks' programs, in out/bench, and the target that runs them.

.PHONY: bench bench-programs

bench := $(srcdir)/bench
b := out/bench

bench: bench-programs
	@$(bench)/run.py $(builddir) $(PARTS)

bench-programs: no-check-problems sframectl linux-$(KERNEL) glibc guest-tools

# $(call bench_program,NAME,SOURCES,FLAGS,PREREQUISITES)
define bench_program
bench-programs: $(b)/$(1)
$(b)/$(1): $(2) $(4) $(wildcard $(bench)/*.h) $(t)/libsupport.a $(test_inputs) $(wildcard $(bench)/*.mk)
	@mkdir -p $$(@D)
	$(test_cc) -o $$@ $(2) $(3) $(t)/libsupport.a
endef

chain = $(eval $(call bench_program,libchain-$(1).so,$(bench)/chain.c,\
  -shared -fPIC -fno-toplevel-reorder -DFILLERS=$(2) $(3)))
$(call chain,pointers,0,$(pointers))
$(call chain,table,0,$(table))
$(call chain,1000,8,$(table))
$(call chain,100000,908,$(table))
$(call chain,bare,908,)

$(eval $(call bench_program,walks,$(bench)/walks.c $(bench)/chain-user.c,$(table) $(pointers)))
$(eval $(call bench_program,latency,$(bench)/latency.c))
$(eval $(call bench_program,spin,$(bench)/spin.c $(bench)/chain-user.c,$(pointers)))

ifeq ($(arch),x86_64)
include $(bench)/x86_64.mk
endif
