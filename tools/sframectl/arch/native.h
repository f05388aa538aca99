/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The architecture of the processes that run here. */
#ifndef ARCH_NATIVE_H
#define ARCH_NATIVE_H

#include "arch/arch.h"

#if defined __x86_64__
#define NATIVE_ARCH arch_x86_64
#define NATIVE_ABI SFRAME_ABI_AMD64
#elif defined __aarch64__
#define NATIVE_ARCH arch_aarch64
#define NATIVE_ABI SFRAME_ABI_AARCH64_LE
#else
#define NATIVE_ARCH arch_s390x
#define NATIVE_ABI SFRAME_ABI_S390X
#endif

/* For a struct object that has this architecture, and no code. */
#define NATIVE_OBJECT { .arch = &NATIVE_ARCH, .abi_id = NATIVE_ABI, .abi = &sframe_abis[NATIVE_ABI] }

#endif
