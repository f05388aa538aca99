# SPDX-License-Identifier: GPL-3.0-or-later
# The guest's init, and the program that starts QEMU and talks to it.

.PHONY: guest-tools
guest-tools: out/guest/init out/guest/launch $(if $(cross_prefix),out/guest/layer/usr/local/bin/sframectl)

channel := $(scripts)/guest/channel.c $(scripts)/guest/channel.h

# Static, because it runs before the guest has its C library.
out/guest/init: $(scripts)/guest/init.c $(channel) Makefile
	@mkdir -p $(@D)
	$(compile) -pthread -static $(LDFLAGS) -o $@ $(filter %.c,$^)

out/guest/launch: $(scripts)/guest/launch.c $(channel) Makefile
	@mkdir -p $(@D)
	$(compile_for_build) -pthread -o $@ $(filter %.c,$^)

# What is laid over a root of another architecture.
out/guest/layer/usr/local/bin/sframectl: out/sframectl
	install -D $< $@
