# SPDX-License-Identifier: GPL-2.0-or-later

obj-y += cache.o cpu_cache.o decode.o exec.o nofault.o registry.o step.o syscall.o task.o walk.o
obj-$(CONFIG_SECCOMP_FILTER) += seccomp.o
