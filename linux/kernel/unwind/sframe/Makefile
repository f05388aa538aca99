# SPDX-License-Identifier: GPL-2.0-or-later

obj-y += cache.o cpu_cache.o decode.o nofault.o step.o task.o walk.o
obj-y += exec.o lifetime.o limits.o register.o registry.o stored.o syscall.o
obj-$(CONFIG_SECCOMP_FILTER) += seccomp.o
