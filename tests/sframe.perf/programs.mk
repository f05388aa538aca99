# SPDX-License-Identifier: GPL-3.0-or-later
# What check-calls is tried on.

$(call programs,perf/skipper,$(pointers) -momit-leaf-frame-pointer -Xlinker --discard-sframe)

# Linked to name its C library by the path that check-calls can open.
libc_directory = $(realpath $(dir $(realpath $(shell $(1)-linux-gnu-gcc -print-file-name=libc.so.6))))

test-programs: $(patsubst %,$(t)/perf/backtraces-%,x86_64 aarch64 s390x)
$(t)/perf/backtraces-%: $(tests)/sframe.perf/backtraces.c $(test_inputs)
	@mkdir -p $(@D)
	$*-linux-gnu-gcc $(test_flags) -rdynamic -Wl,--disable-new-dtags,-rpath,$(call libc_directory,$*) -o $@ $<
