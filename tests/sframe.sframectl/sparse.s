# SPDX-License-Identifier: GPL-3.0-or-later
# 100 bytes with CFI, then padding, and 9,900 bytes without, as GHC and Go leave most of their code.

	.text
	.cfi_startproc
	.fill	100, 1, 0xc3
	.cfi_endproc
	.balign	64
	.fill	9900, 1, 0xc3

	.section .note.GNU-stack, "", @progbits
