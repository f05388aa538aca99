# SPDX-License-Identifier: GPL-3.0-or-later
# An .eh_frame with entries that the assembler never writes.  Each function has the same four bytes.

	.macro	function name, augmentation, data, version=1, second=2b
	.text
	.type	\name, @function
\name:	push	%rbx
1:	nop
	pop	%rbx
2:	ret
	.size	\name, 4

	.section .eh_frame, "a", @progbits
3:	.long	5f - 4f
4:	.long	0
	.byte	\version
	.asciz	"\augmentation"
	.byte	1, 0x78, 16		# The factors, and the return address's column.
	.byte	7f - 6f
6:	.byte	\data
7:	.byte	0x0c, 7, 8, 0x90, 1	# The rule at a function's start.
	.balign	4, 0

5:	.long	9f - 8f
8:	.long	8b - 3b
	.long	\name - ., 4
	.byte	0
	.byte	0x01			# DW_CFA_set_loc
	.long	1b - .
	.byte	0x0e, 16
	.byte	0x01
	.long	\second - .
	.byte	0x0e, 8
	.balign	4, 0
9:
	.endm

	function plain, zR, 0x1b
.ifdef ODD
	function unknown_last, zRX, "0x1b, 1, 2"
	function unknown_first, zXRL, "1, 2, 0x1b, 0xff"
	function backwards, zR, 0x1b, second=backwards

	# Nothing says how these encode their addresses.
	function unknown_around, zXRY, "1, 0x1b, 2"
	function unknown_encoding, zR, 0x6b
	function unknown_version, zR, 0x1b, version=9
	function unsized, X, 0x1b
.endif

	.section .note.GNU-stack, "", @progbits
