// SPDX-License-Identifier: GPL-3.0-or-later
/* relay() with a frame of FRAME_SIZE bytes.  All builds have their code and tables in the same places. */
#define STRING(text) #text
#define EXPANDED(text) STRING(text)

__asm__(".text; .globl relay; .type relay, @function\n"
	"relay:	.cfi_startproc\n"
	"	sub $" EXPANDED(FRAME_SIZE) ", %rsp\n"
	"	.cfi_adjust_cfa_offset " EXPANDED(FRAME_SIZE) "\n"
	"	call *%rdi\n"
	"	add $" EXPANDED(FRAME_SIZE) ", %rsp\n"
	"	.cfi_adjust_cfa_offset -" EXPANDED(FRAME_SIZE) "\n"
	"	ret\n"
	"	.cfi_endproc");
