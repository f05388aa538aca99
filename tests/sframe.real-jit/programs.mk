# SPDX-License-Identifier: GPL-3.0-or-later
# What the real JIT compilers are given to run.

real_jit := $(tests)/sframe.real-jit
jdk := /usr/lib/jvm/default-java

$(eval $(call program,real-jit/libcross.so,cross,-shared -fPIC -isystem $(jdk)/include -isystem $(jdk)/include/linux))

scripts_to_run := $(addprefix $(t)/real-jit/,$(addprefix chain.,js lua php py rb scm) Managed.runtimeconfig.json query.sql shop.php)
test-programs: $(addprefix $(t)/real-jit/,Chain.class chain.ll) $(scripts_to_run) \
  $(if $(filter real-jit,$(SUITES)),$(addprefix $(t)/real-jit/,Carried.class Churn.class Managed.exe chain.beam))

$(t)/real-jit/%.class: $(real_jit)/%.java
	javac --release 21 -d $(@D) $<

$(t)/real-jit/%.exe: $(real_jit)/%.cs
	@mkdir -p $(@D)
	mcs -optimize+ -out:$@ $<

$(t)/real-jit/%.beam: $(real_jit)/%.erl
	@mkdir -p $(@D)
	erlc -o $(@D) $<

$(t)/real-jit/chain.ll: $(real_jit)/chain.cc
	@mkdir -p $(@D)
	clang++ -O2 -fPIC -S -emit-llvm -o $@ $<

$(scripts_to_run): $(t)/real-jit/%: $(real_jit)/%
	install -D -m 644 $< $@
