/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The habits of hand-written code.  x0 is a function to call, x1 is 0 to 3, and w2 allows SVE. */
#include "idioms.inc"

	.arch	armv8.3-a+sve

idiom frame_pointer_as_scratch
	sub	sp, sp, #48
	stp	x19, x29, [sp, #16]
	str	x30, [sp, #40]
	mov	x29, x1
	mov	x19, x0
1:	blr	x19
	subs	x29, x29, #1
	b.pl	1b
	ldr	x30, [sp, #40]
	ldp	x19, x29, [sp, #16]
	add	sp, sp, #48
	ret

idiom old_stack_in_slot
	stp	x29, x30, [sp, #-16]!
	mov	x9, sp
	sub	x10, sp, #100
	and	sp, x10, #-64
	str	x9, [sp, #16]
	blr	x0
	ldr	x9, [sp, #16]
	mov	sp, x9
	ldp	x29, x30, [sp], #16
	ret

idiom old_stack_in_register
	stp	x19, x30, [sp, #-16]!
	mov	x19, sp
	sub	sp, sp, x1, lsl #4
	blr	x0
	mov	sp, x19
	ldp	x19, x30, [sp], #16
	ret

idiom old_stacks_in_registers
	stp	x28, x30, [sp, #-16]!
	mov	x28, sp
	and	sp, x28, #-128
	bl	old_stack_in_register
	mov	sp, x28
	ldp	x28, x30, [sp], #16
	ret

/* As dav1d does around a helper that it knows. */
idiom return_address_in_register
	mov	x15, x30
	bl	1f
	ret	x15
1:	add	x1, x1, #1
	ret

idiom signs_return_address
	paciasp
	stp	x29, x30, [sp, #-32]!
	mov	x29, sp
	blr	x0
	ldp	x29, x30, [sp], #32
	autiasp
	ret

idiom table_in_text
	str	x30, [sp, #-16]!
	adr	x9, 1f
	ldrb	w10, [x9, x1]
	add	x9, x9, w10, uxtb #2
	br	x9
1:	.byte	(2f - 1b) / 4, (3f - 1b) / 4, (4f - 1b) / 4, (5f - 1b) / 4
2:	ldr	x30, [sp], #16
	ret
3:	blr	x0
	ldr	x30, [sp], #16
	ret
4:	sub	sp, sp, #16
	blr	x0
	add	sp, sp, #16
	b	2b
5:	ldr	x30, [sp], #16
	mov	x16, x0
	br	x16

/* What follows each call has another frame. */
idiom calls_that_do_not_return
	cmp	x1, #3
	b.ls	1f
	stp	x29, x30, [sp, #-16]!
	b.mi	2f
	bl	abort
1:	cbz	x1, 3f
	ret
2:	bl	4f
3:	b	signs_return_address
4:	brk	#0

idiom owns_epilogue
	stp	x20, x30, [sp, #-32]!
	blr	x0
.Lepilogue:
	ldp	x20, x30, [sp], #32
	ret

idiom shares_epilogue
	stp	x20, x30, [sp, #-32]!
	mov	x20, #0
	b	.Lepilogue

/* Read as code, the data makes a frame. */
idiom data_in_text
	str	x30, [sp, #-16]!
	ldr	x9, 1f
	b	2f
1:	.long	0xa9bf7bfd, 0xd10043ff
2:	blr	x0
	ldr	x30, [sp], #16
	ret

/* As dav1d calls its private helpers. */
idiom return_address_in_scratch_register
	mov	x15, x30
	adr	x4, 1f
	blr	x4
	ret	x15
	.balign	16
1:	mov	x9, #0
	ret

idiom wide_vectors
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	tbz	w2, #0, 1f
	addvl	sp, sp, #-2
	ptrue	p0.b
	st1b	{z0.b}, p0, [sp, #1, mul vl]
	blr	x0
	addvl	sp, sp, #2
1:	ldp	x29, x30, [sp], #16
	ret

/* As GCC probes such a frame.  The loop runs for no length of vector. */
idiom probed_vectors
	tbz	w2, #0, 3f
	cntb	x12, all, mul #2
1:	cmp	x12, #0xf, lsl #12
	b.lt	2f
	sub	sp, sp, #0xf, lsl #12
	sub	x12, x12, #0xf, lsl #12
	b	1b
2:	mov	x11, sp
	sub	sp, sp, x12
	addvl	sp, sp, #2
	mov	x11, #0
3:	ret

idiom pushes_under_bare_cfi
	.cfi_startproc
	stp	x29, x30, [sp, #-16]!
	blr	x0
	ldp	x29, x30, [sp], #16
	ret
	.cfi_endproc
	.type	pushes_under_bare_cfi, %function
	.size	pushes_under_bare_cfi, . - pushes_under_bare_cfi

/* Only x9 says how deep the stack is. */
idiom pushes_in_loop, unprovable
	mov	x9, x1
1:	str	x9, [sp, #-16]!
	subs	x9, x9, #1
	b.pl	1b
2:	ldr	x9, [sp], #16
	cmp	x9, x1
	b.ne	2b
	ret
