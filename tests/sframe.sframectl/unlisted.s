# SPDX-License-Identifier: GPL-3.0-or-later
# Code that only the assembler's table describes: it has no .eh_frame, and its instructions prove nothing.

	.cfi_sections .sframe
	.text
	.cfi_startproc
	.cfi_def_cfa_offset 24
	pop	%rbx
	.cfi_def_cfa_offset 16
	pop	%rbx
	.cfi_def_cfa_offset 8
	jmp	*%rbx
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
