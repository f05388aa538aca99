# SPDX-License-Identifier: GPL-3.0-or-later
# 100 bytes with CFI, then padding, and 9,900 bytes that keep to no convention, like most of GHC's code.

	.text
	.cfi_startproc
	.fill	100, 1, 0xc3
	.cfi_endproc
	.balign	64
	.rept	2475
	pop	%rbx
	pop	%rbx
	jmp	*%rbx
	.endr

	.section .note.GNU-stack, "", @progbits
