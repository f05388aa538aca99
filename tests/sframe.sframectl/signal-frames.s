# SPDX-License-Identifier: GPL-3.0-or-later
# Functions that are marked as signal frames.  Only the one named restorer is a trampoline.

	.macro	begin name
	.type	\name, @function
\name:
	.cfi_startproc
	.endm

	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

# The CFA, rsp, rbp and rip, each at its place in the kernel's signal frame.
	.macro	in_signal_frame
	.cfi_signal_frame
	.cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06
	.cfi_escape 0x10, 7, 3, 0x77, 0xa0, 1
	.cfi_escape 0x10, 6, 3, 0x77, 0xf8, 0
	.cfi_escape 0x10, 16, 3, 0x77, 0xa8, 1
	.endm

	.text
	.globl	relay

# As OCaml's caml_c_call: during the call, the CFA is at *rsp + 8.
	begin	switcher
	.cfi_signal_frame
	push	%rsp
	.cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8
	call	*%rdi
	pop	%rsp
	.cfi_def_cfa %rsp, 8
	ret
	end	switcher

# Its return address is the first byte of the next function.
	begin	relay
	push	$0
	.cfi_adjust_cfa_offset 8
	call	marked
	end	relay

	begin	marked
	.cfi_signal_frame
	push	$0
	.cfi_adjust_cfa_offset 8
	call	*%rdi
	ud2
	end	marked

	begin	restorer
	in_signal_frame
	nop
	mov	$15, %rax
	syscall
	end	restorer

# The kernel does not know these instructions, but rows can say where the frame is.
	begin	other_restorer
	in_signal_frame
	nop
	mov	$15, %eax
	syscall
	end	other_restorer

# Entered by an interruption, which has stepped over the red zone.
	begin	preempted
	.cfi_signal_frame
	.cfi_def_cfa_offset 136
	.cfi_offset %rip, -136
	call	*%rdi
	ret	$128
	end	preempted

	.section .note.GNU-stack, "", @progbits
