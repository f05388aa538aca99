/* SPDX-License-Identifier: GPL-3.0-or-later */
/* For the assembly files of idioms.c.  No function has a symbol that outlasts stripping. */

	.macro	list kind
	.section .data.rel.ro.\kind, "aw"
	.balign	8
	.globl	\kind\()_idioms
\kind\()_idioms:
	.subsection 1
	.quad	0
	.subsection 0
	.endm

	list	provable
	list	unprovable

	.macro	idiom name, kind=provable
	.section .data.rel.ro.\kind, "aw"
	.quad	\name
	.text
	.balign	16
\name:
	.endm

	.section .note.GNU-stack, "", %progbits
