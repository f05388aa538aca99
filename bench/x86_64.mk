# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the benchmarks that run only on x86-64.

# Not every part compares with another kernel, or another glibc.
bench-programs: $(t)/syscall/accounting $(if $(filter-out peers record,$(or $(PARTS),all)),linux-stock) \
  $(if $(filter untraced store,$(or $(PARTS),untraced)),out/glibc-unpatched/installed.stamp)

# libgcc comes first, so that backtrace() stays a second opinion.
$(eval $(call bench_program,native,$(bench)/native.c $(bench)/chain-user.c $(walker_sources) \
  $(common)/walker/self.c,-I$(common)/walker $(table) $(call walker_flags,$(linux_arch)) -lc -lunwind))

replay_sources := $(bench)/replay.c $(sort $(walker_sources) $(table_sources)) $(common)/walker/self.c $(common)/lib/check.c
$(eval $(call bench_program,libreplay.so,$(replay_sources),-shared -fPIC -fvisibility=hidden -I$(common)/walker \
  $(call walker_flags,$(linux_arch)) $(sframectl_flags) $(table_libraries) -lgcc_s -lunwind))

# These run from tmpfs, with whichever glibc is put beside them.
on_tmpfs := -Wl,--dynamic-linker=/dev/shm/ld.so,-rpath,/dev/shm
$(eval $(call bench_program,untraced,$(bench)/untraced.c,$(table) $(on_tmpfs)))
$(eval $(call bench_program,libtiny.so,$(tests)/sframe.walk/relay.c,-shared -fPIC $(table)))
$(eval $(call bench_program,libbare.so,$(tests)/sframe.walk/relay.c,-shared -fPIC))
$(eval $(call bench_program,libtiny1.so,$(tests)/sframe.walk/relay.c,\
  -shared -fPIC -nostartfiles $(table) $(far_table)))

tiny_libraries := $(patsubst %,$(b)/libtiny%.so,$(shell seq 299))
$(filter-out %/libtiny1.so,$(tiny_libraries)): $(b)/libtiny.so
	cp $< $@

# libc is one of the libraries.
needs_tiny = -L$(b) -Wl,--no-as-needed $(addprefix -ltiny,$(shell seq $$(($(1) - 1))))
$(foreach count,2 30 300,$(eval $(call bench_program,started-$(count),$(bench)/started.c,\
  $(table) $(on_tmpfs) $(call needs_tiny,$(count)),$(tiny_libraries))))

# Two real programs, each built with and without frame pointers.
dtc := out/linux/src/scripts/dtc
dtc_sources := $(addprefix $(dtc)/,checks.c data.c dtc.c flattree.c fstree.c livetree.c srcpos.c \
  treesource.c util.c) $(b)/dtc-lexer.lex.c $(b)/dtc-parser.tab.c
builds := omit-frame-pointer no-omit-frame-pointer
bench-programs: $(builds:%=$(b)/dtc-%) $(builds:%=$(b)/sframectl-%) $(b)/board.dts

$(b)/dtc-parser.tab.c $(b)/dtc-lexer.lex.c $(b)/board.dts &: | out/linux/tree.stamp
	@mkdir -p $(b)
	bison -d -o $(b)/dtc-parser.tab.c $(dtc)/dtc-parser.y
	flex -o $(b)/dtc-lexer.lex.c $(dtc)/dtc-lexer.l
	$(CC) -E -P -nostdinc -undef -x assembler-with-cpp -I$(dtc)/include-prefixes -o $(b)/board.dts \
	  out/linux/src/arch/arm64/boot/dts/qcom/sm8550-qrd.dts

$(b)/dtc-%-pointer: $(b)/dtc-parser.tab.c
	$(CC) -O2 -f$*-pointer -DNO_YAML -I$(dtc) -I$(dtc)/libfdt -o $@ $(dtc_sources)

$(b)/sframectl-%-pointer: $(sframectl_sources) $(sframectl_headers)
	@mkdir -p $(@D)
	$(test_cc) -f$*-pointer $(sframectl_flags) -o $@ $(sframectl_sources) $(sframectl_libraries)

bench-programs: $(b)/Compile.class $(b)/Descend.class $(b)/Reformat.class
$(b)/%.class: $(bench)/%.java
	javac -source 21 -target 21 -Xlint:-options -d $(@D) $<
