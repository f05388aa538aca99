# SPDX-License-Identifier: GPL-2.0-or-later

obj-y += cache.o cpu_cache.o decode.o guess.o lookup.o nofault.o prefetch.o step.o task.o walk.o
obj-y += exec.o lifetime.o limits.o register.o registry.o stored.o syscall.o
obj-$(CONFIG_SECCOMP_FILTER) += seccomp.o
