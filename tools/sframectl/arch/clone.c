// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>

#include "arch/clone.h"

/* How glibc, musl and Go load the call's number, and the instruction that then makes the call. */
static const struct {
	const struct arch *arch;
	struct instructions number, call;
} ways[] = {
	{ &arch_aarch64, INSTRUCTIONS("\x88\x1b\x80\xd2"), INSTRUCTIONS("\x01\0\0\xd4") },	/* mov x8, #220 */
	{ &arch_aarch64, INSTRUCTIONS("\x68\x36\x80\xd2"), INSTRUCTIONS("\x01\0\0\xd4") },	/* mov x8, #435 */
	{ &arch_s390x, INSTRUCTIONS(""), INSTRUCTIONS("\x0a\x78") },				/* svc 120 */
	{ &arch_s390x, INSTRUCTIONS("\xa7\x19\0\x78"), INSTRUCTIONS("\x0a\0") },		/* lghi %r1, 120 */
	{ &arch_s390x, INSTRUCTIONS("\xa7\x19\x01\xb3"), INSTRUCTIONS("\x0a\0") },		/* lghi %r1, 435 */
	{ &arch_x86_64, INSTRUCTIONS("\xb8\x38\0\0\0"), INSTRUCTIONS("\x0f\x05") },		/* mov $56, %eax */
	{ &arch_x86_64, INSTRUCTIONS("\xb8\xb3\x01\0\0"), INSTRUCTIONS("\x0f\x05") },		/* mov $435, %eax */
	{ &arch_x86_64, INSTRUCTIONS("\x31\xc0\xb0\x38"), INSTRUCTIONS("\x0f\x05") },		/* mov $56, %al */
};

bool calls_clone(const struct arch *arch, const struct code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		const u8 *number = memmem(code->bytes, code->size, ways[i].number.bytes, ways[i].number.size);

		if (ways[i].arch == arch && number &&
		    memmem(number, code->bytes + code->size - number, ways[i].call.bytes, ways[i].call.size))
			return true;
	}
	return false;
}
