// SPDX-License-Identifier: GPL-3.0-or-later
/* Frames that a plain frame-pointer walk gets right, though no call made them or a table gets them wrong. */
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "generated.h"
#include "stack.h"
#include "table.h"

/* Text of this file that its table does not describe, as Go's is in a program with cgo. */
extern char undescribed[], after_call[];
__asm__(".balign 16; .skip 16, 0x90; undescribed: .skip 16, 0x90; call undescribed; after_call: nop");

/* Its CFI is that of a leaf function, whatever it does. */
void with_wrong_rule(void (*callback)(void));
__asm__("with_wrong_rule: .cfi_startproc; push %rbp; mov %rsp, %rbp; push $1; push $1; call *%rdi; leave; ret;"
	".cfi_endproc");

/* Its CFA is in a register that no rule restores. */
void with_lost_register(void (*callback)(void));
__asm__("with_lost_register: .cfi_startproc; push %rbp; mov %rsp, %rbp; push %rbx; push %rbx; mov %rbp, %rbx;"
	".cfi_def_cfa %rbx, 16; .cfi_offset %rbp, -16; call *%rdi; pop %rbx; leave; ret; .cfi_endproc");

/* Does a walk of frame records with these return addresses give them all? */
static bool gives(size_t count, void *const *returns)
{
	void *records[count][2];

	for (size_t i = 0; i < count; i++) {
		records[i][0] = i + 1 < count ? records[i + 1] : NULL;
		records[i][1] = returns[i];
	}
	capture_from(records, records);
	return kernel_walk.depth == count + 1 && !memcmp(kernel_walk.frames + 1, returns, count * sizeof(void *));
}

#define GIVES(...) gives(ARRAY_SIZE(((void *[]){ __VA_ARGS__ })), (void *[]){ __VA_ARGS__ })

static void test_return_addresses(void)
{
	struct generated code = generate();
	uint8_t *aligned = code.text + 32, *called = code.text + FUNCTION_OFFSET + RETURN_OFFSET;

	check(GIVES(aligned, aligned, aligned + 16, called), "an interpreter's return addresses, which follow no call");
	check(GIVES(after_call, undescribed + 1), "the foot of a goroutine's stack");
	check(GIVES(undescribed, after_call) && GIVES(undescribed, undescribed + 1),
	      "code that was preempted, wherever that was");
	check(GIVES(undescribed, undescribed, undescribed, after_call), "frames that V8 has deoptimized");
	check(!GIVES(after_call, undescribed) && !GIVES(after_call, gives) && !GIVES(gives, gives),
	      "but no pointer to a function");

	require(!mprotect(code.text, TEXT_SIZE, PROT_READ | PROT_WRITE));
	check(GIVES(called, called, after_call), "generated code while it is not executable");
	check(!GIVES(aligned, after_call) && kernel_walk.depth == 1, "but no pointer to data");
}

/* Does each walk get past RELAY to its caller and on to the end, with rules from the cache or not? */
static __attribute__((noipa)) bool passes(void (*relay)(void (*)(void)))
{
	bool passed = true;

	for (int i = 0; i < 20; i++) {
		relay(capture_walk);
		passed &= kernel_walk.depth > 4 && kernel_walk.frames[3] == (uintptr_t)__builtin_return_address(0) &&
			  walk_ended("outermost");
	}
	return passed;
}

static void test_tables(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const uint8_t function[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	uint8_t *text = map(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC), *table = text + PAGE;
	struct function_spec spec = { .start = text - table, .size = sizeof(function), .info = FUNCTION_SIGNAL };
	const struct table_spec whole = { 3, TABLE_SORTED, ABI_AMD64, 0, 1, &spec };

	check(passes(with_wrong_rule), "a function with a frame pointer, whose rule is wrong");
	check(passes(with_lost_register), "one whose rule cannot be followed");

	memcpy(text, function, sizeof(function));
	build_table(table, &whole);
	require(!register_unread(table, PAGE, text, sizeof(function)));
	check(passes((void *)text), "one whose entry calls it a signal trampoline");

	spec.info = 0xf;
	build_table(table, &whole);
	check(passes((void *)text), "one whose entry is corrupt");
}

int main(void)
{
	test_return_addresses();
	test_tables();
	return checks_done();
}
