// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>

#include "arch/arch.h"

/* A filler can come first, for unwinders that look before a return address, and a trap last. */
#define MOST_AROUND_SIGRETURN 4

static const struct {
	unsigned int machine;
	enum sframe_abi_id abi_id;
	const struct arch *arch;
} machines[] = {
	{ EM_X86_64, SFRAME_ABI_AMD64, &arch_x86_64 },
	{ EM_AARCH64, SFRAME_ABI_AARCH64_LE, &arch_aarch64 },
	{ EM_AARCH64, SFRAME_ABI_AARCH64_BE, &arch_aarch64 },
	{ EM_S390, SFRAME_ABI_S390X, &arch_s390x },
};

const struct arch *find_arch(unsigned int machine, bool big_endian, enum sframe_abi_id *abi_id)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (machines[i].machine == machine && sframe_abi(machines[i].abi_id)->big_endian == big_endian) {
			*abi_id = machines[i].abi_id;
			return machines[i].arch;
		}
	}
	return NULL;
}

static bool consists_of(const struct code *code, const struct instructions *call)
{
	for (u64 at = 0; at <= MOST_AROUND_SIGRETURN && at + call->size <= code->size; at++)
		if (code->size - at - call->size <= MOST_AROUND_SIGRETURN &&
		    !memcmp(code->bytes + at, call->bytes, call->size))
			return true;
	return false;
}

bool is_signal_trampoline(const struct arch *arch, const struct code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(arch->sigreturns) && arch->sigreturns[i].size; i++)
		if (consists_of(code, &arch->sigreturns[i]))
			return true;
	return false;
}
