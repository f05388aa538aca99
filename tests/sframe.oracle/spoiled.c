// SPDX-License-Identifier: GPL-3.0-or-later
/* A function with a frame of 16 bytes, whose table says OFFSET while it makes its call. */
#define STRING(text) #text
#define VALUE(macro) STRING(macro)

__asm__(".type recurse, @function\n"
	"recurse: .cfi_startproc\n"
	"	push %rax; .cfi_def_cfa_offset " VALUE(OFFSET) "\n"
	"	dec %edi\n"
	"	jz 1f\n"
	"	call recurse\n"
	"1:	pop %rax; .cfi_def_cfa_offset 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size recurse, . - recurse");

void recurse(int depth);

int main(void)
{
	recurse(6);
	return 0;
}
