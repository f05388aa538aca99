# SPDX-License-Identifier: GPL-3.0-or-later
# CFI that no compiler writes.

	.text
	.globl	inexpressible, many_rows

# Eight bytes in the middle have the CFA at *(rsp + 8) + 8, as OpenSSL does.
	.type	inexpressible, @function
inexpressible:
	.cfi_startproc
	.fill	4, 1, 0x90
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	.fill	8, 1, 0x90
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size	inexpressible, . - inexpressible

# More rows than one entry can count.
	.type	many_rows, @function
many_rows:
	.cfi_startproc
	.rept	35000
	push	%rax
	.cfi_adjust_cfa_offset 8
	pop	%rax
	.cfi_adjust_cfa_offset -8
	.endr
	ret
	.cfi_endproc
	.size	many_rows, . - many_rows

	.section .note.GNU-stack, "", @progbits
