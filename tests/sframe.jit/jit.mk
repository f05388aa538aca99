# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the suite for generated code.

jit_library := out/lib/libsframe-jit.so
with_jit_library := -I$(jit_dir) -Lout/lib -lsframe-jit -Wl,-rpath,$(builddir)/out/lib -Wl,--allow-shlib-undefined
functions := $(tests)/sframe.jit/functions.c

test-programs: libsframe-jit
$(call programs,jit/kernel,$(table) -I$(jit_dir) $(functions),$(functions))
$(call programs,jit/library jit/churn jit/stock,$(table) $(functions) $(with_jit_library),$(functions) $(jit_library))
