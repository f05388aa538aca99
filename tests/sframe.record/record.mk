# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the suite for sframectl record.

$(call programs,record/service,-fno-optimize-sibling-calls)

ifeq ($(arch),x86_64)
test-programs: $(addprefix $(t)/record/,threads spin-go spin-rust)

$(t)/record/threads: $(tests)/sframe.record/threads.cc $(t)/record/service
	g++ -O2 -pthread -o $@ $<

$(t)/record/spin-go: $(tests)/sframe.record/spin.go $(t)/record/service
	GOCACHE=$(builddir)/$(t)/record/go-cache go build -o $@ $<

$(t)/record/spin-rust: $(tests)/sframe.record/spin.rs $(t)/record/service
	rustc -O -o $@ $<
endif
