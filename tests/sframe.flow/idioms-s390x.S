/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Instructions are not analysed here, so these have CFI.  %r2 is a function to call, and %r3 is 0 to 3. */
#include "idioms.inc"

/* As libffi does. */
idiom old_stack_in_register
	.cfi_startproc
	stmg	%r13, %r15, 104(%r15)
	.cfi_offset %r13, -56
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	lgr	%r13, %r15
	.cfi_def_cfa_register %r13
	sllg	%r3, %r3, 4
	sgr	%r15, %r3
	aghi	%r15, -160
	basr	%r14, %r2
	lmg	%r13, %r15, 104(%r13)
	.cfi_def_cfa_register %r15
	.cfi_restore %r13
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r14
	.cfi_endproc
