# SPDX-License-Identifier: GPL-3.0-or-later
# usage: awk -v shape=SHAPE -v size=N -f tangle.awk
# Write x86-64 code of N parts that is made to be slow to analyse, after one function with CFI.

function part(i) {
	if (shape == "jumps")		# Every pass learns a little more, in the worst order.
		return "mov %r" 8 + i % 8 ", %r" 8 + (i + 1) % 8 "; jz p" (i * 7919 + 1) % size "; jc p" int(i / 2)
	if (shape == "depths")		# No two paths agree on the stack.
		return "push %rax; jz p" int(i / 2) "; call *%rax"
	if (shape == "calls")		# A chain as long as the code, and then a cycle.
		return "push %rax; call p" (i + 1) % size "; pop %rax; ret"
	if (shape == "starts")		# Each may begin a function, and all of them run on to the end.
		return "jmp p" i + 1 "; int3"
	if (shape == "tables")		# Each leads to all the others.
		return "lea table(%rip), %rax; movslq (%rax,%rdi,4), %rcx; add %rax, %rcx; jmp *%rcx"
	if (shape == "doubts")		# Whether each call returns depends on the next.
		return "call *%rax; nop; jz p" i + 2 - (i == size - 1) "; push %rbx"
	exit 2
}

BEGIN {
	print ".text; .globl described, tangle; .type tangle, @function"
	print "described: .cfi_startproc; push %rax; .cfi_adjust_cfa_offset 8; pop %rax; .cfi_adjust_cfa_offset -8"
	print "ret; .cfi_endproc; tangle:"
	for (i = 0; i < size; i++)
		print "p" i ": " part(i)
	print "p" size ": pop %rax; ret"
	print ".section .rodata; table:"
	for (i = 0; i < size && shape == "tables"; i++)
		print ".long p" i " - table"
	print ".section .note.GNU-stack"
}
