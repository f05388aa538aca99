// SPDX-License-Identifier: GPL-3.0-or-later
#include "sigreturn.h"

/* A filler can come first, for unwinders that look before a return address, and a trap last. */
#define MOST_AROUND 4

/* The same that the kernel knows. */
static const struct sigreturn {
	u16 machine;
	u8 size;
	const char *code;
} sigreturns[] = {
#define SIGRETURN(machine, code) { machine, sizeof(code) - 1, code }
	SIGRETURN(EM_X86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),		/* mov $15, %rax; syscall */
	SIGRETURN(EM_AARCH64, "\x68\x11\x80\xd2\x01\0\0\xd4"),		/* mov x8, #139; svc #0 */
	SIGRETURN(EM_S390, "\x0a\x77"),					/* svc 119 */
	SIGRETURN(EM_S390, "\x0a\xad"),					/* svc 173 */
};

static bool consists_of(const u8 *code, u64 size, const struct sigreturn *call)
{
	for (u64 at = 0; at <= MOST_AROUND && at + call->size <= size; at++)
		if (size - at - call->size <= MOST_AROUND && !memcmp(code + at, call->code, call->size))
			return true;
	return false;
}

bool is_signal_trampoline(const struct object *object, u64 start, u64 end)
{
	const u8 *code = loaded_bytes(object, start, end - start);

	for (size_t i = 0; code && i < ARRAY_SIZE(sigreturns); i++)
		if (sigreturns[i].machine == object->header.e_machine &&
		    consists_of(code, end - start, &sigreturns[i]))
			return true;
	return false;
}
