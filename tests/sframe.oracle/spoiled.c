// SPDX-License-Identifier: GPL-3.0-or-later
/* A function with a frame of 16 units, whose table says OFFSET while it makes its call. */
#define STRING(text) #text
#define VALUE(macro) STRING(macro)

__asm__(".type recurse, @function\n"
	"recurse: .cfi_startproc\n"
#if defined __x86_64__
	"	push %rax; .cfi_def_cfa_offset " VALUE(OFFSET) "\n"
	"	dec %edi\n"
	"	jz 1f\n"
	"	call recurse\n"
	"1:	pop %rax; .cfi_def_cfa_offset 8\n"
	"	ret\n"
#elif defined __aarch64__
	"	stp xzr, x30, [sp, #-16]!; .cfi_def_cfa_offset " VALUE(OFFSET) "; .cfi_offset x30, -8\n"
	"	subs w0, w0, #1\n"
	"	b.eq 1f\n"
	"	bl recurse\n"
	"1:	ldp xzr, x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x30\n"
	"	ret\n"
#else
	"	stg %r14, 112(%r15); .cfi_offset %r14, -48\n"
	"	aghi %r15, -160; .cfi_def_cfa_offset 160 + 10 * " VALUE(OFFSET) "\n"
	"	ahi %r2, -1\n"
	"	jz 1f\n"
	"	brasl %r14, recurse\n"
	"1:	aghi %r15, 160; .cfi_def_cfa_offset 160\n"
	"	lg %r14, 112(%r15)\n"
	"	br %r14\n"
#endif
	"	.cfi_endproc\n"
	".size recurse, . - recurse");

void recurse(int depth);

int main(void)
{
	recurse(6);
	return 0;
}
