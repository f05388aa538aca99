# SPDX-License-Identifier: GPL-3.0-or-later
# A relay() for which no rule can be proved, since it loses its stack pointer.  It is too small for the table to look poor.

	.text
	.globl	relay
	.type	relay, @function
relay:
	rdtsc
	and	$16, %eax
	sub	%rax, %rsp
	mov	$1, %ebp
	push	%rbp
	call	*%rdi
	ud2
	.size	relay, . - relay

	# As if the rest of the file had been compiled with unwind tables.
	.ifdef	DESCRIBED
	.cfi_startproc
	.fill	4096, 1, 0xc3
	.cfi_endproc
	.endif

	.section .note.GNU-stack, "", @progbits
