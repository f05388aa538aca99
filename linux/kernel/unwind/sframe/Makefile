# SPDX-License-Identifier: GPL-2.0-or-later

# From a table and an address to a rule, and from a rule to the caller
obj-y += decode.o
obj-y += step.o
obj-y += access.o

# Which table describes which text
obj-y += registry.o sharing.o
obj-y += lifetime.o stored.o
obj-y += limits.o
obj-y += register.o syscall.o
obj-y += exec.o
obj-$(CONFIG_SECCOMP_FILTER) += seccomp.o

# The walker, and the ways to run it
obj-y += follow.o guess.o lookup.o replay.o special.o task.o trust.o walk.o
obj-y += current.o method.o
obj-y += event.o
obj-$(CONFIG_SFRAME_PAGE_CACHE) += pagecache.o
obj-y += prefetch.o

# Speed
obj-y += generation.o
obj-$(CONFIG_SFRAME_RULE_CACHE) += cpu_cache.o fetch.o remember.o sprint.o texts.o
obj-$(CONFIG_SFRAME_RULE_CACHE) += pinned.o resident.o

# Tables for files, from outside the process
obj-$(CONFIG_SFRAME_LENDING) += borrow.o lender.o lent.o loans.o shares.o

# Tables for generated code
obj-y += generated.o

# Tables that are files, and not mapped
obj-$(CONFIG_SFRAME_PAGE_CACHE) += held.o
