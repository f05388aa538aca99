# SPDX-License-Identifier: GPL-3.0-or-later
# The C++ program again, in a layout that perf's DWARF mode can read.

test-programs: $(t)/programs/c++-padded
$(t)/programs/c++-padded: $(tests)/sframe.programs/work.cc
	@mkdir -p $(@D)
	clang++ -O2 -fuse-ld=lld -Wl,-z,separate-loadable-segments -o $@ $<
