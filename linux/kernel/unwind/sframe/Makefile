# SPDX-License-Identifier: GPL-2.0-or-later
#
# A directory includes only from itself and from those before it here.  Up to walk/, they
# know nothing of the registry but registered.h.  format/, and cache/ and walk/ without the
# files that deal with the CPU and the task, also build in user space.

obj-y += sysctl.o
obj-y += $(addprefix format/,decode.o step.o)
obj-y += $(addprefix memory/,access.o pagecache.o)
obj-y += $(addprefix tables/,copy.o files.o misses.o pages.o region.o)
obj-y += $(addprefix cache/,miss.o percpu.o)
obj-y += $(addprefix walk/,current.o fast.o lookup.o names.o replay.o special.o task.o trust.o \
			   walk.o)
obj-$(CONFIG_SFRAME_LENDING) += $(addprefix lending/,code.o lender.o loans.o reader.o shares.o)
obj-$(CONFIG_SFRAME_PERF_NAMES) += lending/perf.o
obj-y += $(addprefix registry/,await.o copier.o exec.o lifetime.o register.o registry.o requests.o \
			       sharing.o sources.o stored.o syscall.o)
obj-$(CONFIG_SECCOMP_FILTER) += registry/seccomp.o
