// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: idioms [unprovable]
 * Call each function of the architecture's assembly file, on each of its paths.
 */
#include <stdbool.h>
#include <sys/auxv.h>

#define NR_PATHS 4

typedef void idiom(void (*callback)(void), long path, bool has_wide_vectors);

/* Both end with a null pointer. */
extern idiom *const provable_idioms[], *const unprovable_idioms[];

/* A walk has to fetch the callers' values from this frame. */
static __attribute__((noinline)) void spoil_registers(void)
{
#ifdef __x86_64__
	__asm__ volatile("xor %%ebx, %%ebx; xor %%ebp, %%ebp; xor %%r12d, %%r12d; xor %%r13d, %%r13d; nop"
			 ::: "rbx", "rbp", "r12", "r13");
#elif defined(__aarch64__)
	__asm__ volatile("mov x19, #0; mov x20, #0; mov x28, #0; nop" ::: "x19", "x20", "x28");
#else
	__asm__ volatile("lghi %%r10, 0; lghi %%r13, 0; nopr" ::: "r10", "r13");
#endif
}

static void callback(void)
{
	spoil_registers();
	__asm__ volatile("nop");
}

static bool has_wide_vectors(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx512f");
#elif defined(__aarch64__)
	return getauxval(AT_HWCAP) & HWCAP_SVE;
#else
	return false;
#endif
}

int main(int argc, __attribute__((unused)) char **argv)
{
	for (idiom *const *each = argc > 1 ? unprovable_idioms : provable_idioms; *each; each++)
		for (long path = 0; path < NR_PATHS; path++)
			(*each)(callback, path, has_wide_vectors());
	return 0;
}
