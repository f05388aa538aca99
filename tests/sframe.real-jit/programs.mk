# SPDX-License-Identifier: GPL-3.0-or-later
# What the real JIT compilers are given to run.

real_jit := $(tests)/sframe.real-jit
jni_flags := -shared -fPIC -isystem $(jdk)/include -isystem $(jdk)/include/linux
witness_sources := $(decoder)/decode.c $(common)/lib/registry.c $(common)/lib/check.c

$(eval $(call program,real-jit/libcross.so,cross,$(jni_flags)))
$(eval $(call program,real-jit/libwitness.so,witness,$(jni_flags) -Wno-unused-parameter $(decoder_flags) \
  $(witness_sources),$(witness_sources)))

scripts_to_run := $(addprefix $(t)/real-jit/,chain.js chain.lua chain.py compare.py query.sql)
test-programs: $(addprefix $(t)/real-jit/,Chain.class Churn.class chain.ll) $(scripts_to_run)

$(t)/real-jit/%.class: $(real_jit)/%.java
	javac -d $(@D) $<

$(t)/real-jit/chain.ll: $(real_jit)/chain.cc
	@mkdir -p $(@D)
	clang++ -O2 -fPIC -S -emit-llvm -o $@ $<

$(scripts_to_run): $(t)/real-jit/%: $(real_jit)/%
	install -D -m 644 $< $@
