# SPDX-License-Identifier: GPL-3.0-or-later
# The judge of complete stacks, for the guest.

check_calls_sources := $(wildcard $(common)/stacks/check-calls/*.c)

guest-tools: out/guest/check-calls
out/guest/check-calls: $(check_calls_sources) $(wildcard $(common)/stacks/check-calls/*.h) Makefile
	@mkdir -p $(@D)
	$(compile) $(LDFLAGS) -o $@ $(check_calls_sources) -ldw -lelf
