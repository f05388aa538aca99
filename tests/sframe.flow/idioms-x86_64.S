/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The habits of hand-written code.  %rdi is a function to call, %rsi is 0 to 3, and %dl allows AVX-512. */
#include "idioms.inc"

idiom frame_pointer_as_scratch
	push	%rbx
	push	%rbp
	sub	$24, %rsp
	mov	%rsi, %rbp
	mov	%rdi, %rbx
1:	call	*%rbx
	dec	%rbp
	jns	1b
	add	$24, %rsp
	pop	%rbp
	pop	%rbx
	ret

idiom saves_in_red_zone
	mov	%rbp, -8(%rsp)
	lea	1(%rsi), %rbp
	mov	%rbp, %rax
	mov	-8(%rsp), %rbp
	ret

/* As OpenSSL does. */
idiom old_stack_in_slot
	mov	%rsp, %rax
	push	%rbx
	push	%rbp
	sub	$100, %rsp
	and	$-64, %rsp
	mov	%rax, 16(%rsp)
	mov	%rsi, %rbp
	call	*%rdi
	mov	16(%rsp), %rsi
	mov	-8(%rsi), %rbx
	mov	-16(%rsi), %rbp
	lea	(%rsi), %rsp
	ret

idiom old_stack_in_register
	push	%rbx
	mov	%rsp, %rbx
	shl	$5, %rsi
	sub	%rsi, %rsp
	and	$-32, %rsp
	call	*%rdi
	mov	%rbx, %rsp
	pop	%rbx
	ret

/* The callee needs the same register, and the caller another. */
idiom old_stacks_in_registers
	push	%r12
	mov	%rsp, %r12
	and	$-128, %rsp
	call	1f
	mov	%r12, %rsp
	pop	%r12
	ret
1:	push	%rbx
	mov	%rsp, %rbx
	and	$-64, %rsp
	call	old_stack_in_register
	mov	%rbx, %rsp
	pop	%rbx
	ret

idiom pushes_in_loop_with_frame_pointer
	push	%rbp
	mov	%rsp, %rbp
1:	push	%rsi
	push	%rsi
	dec	%rsi
	jns	1b
	call	*%rdi
	leave
	ret

idiom table_in_text
	push	%rbx
	lea	1f(%rip), %rbx
	movslq	(%rbx,%rsi,4), %rax
	add	%rbx, %rax
	jmp	*%rax
	.balign	4
1:	.long	2f - 1b, 3f - 1b, 4f - 1b, 5f - 1b
2:	pop	%rbx
	ret
3:	call	*%rdi
	pop	%rbx
	ret
4:	sub	$16, %rsp
	call	*%rdi
	add	$16, %rsp
	jmp	2b
5:	pop	%rbx
	jmp	*%rdi

idiom table_of_pointers
	sub	$40, %rsp
	lea	3f(%rip), %rax
	jmp	*(%rax,%rsi,8)
1:	call	*%rdi
	add	$40, %rsp
	ret
2:	add	$40, %rsp
	jmp	frame_pointer_as_scratch
	.section .data.rel.ro, "aw"
	.balign	8
3:	.quad	1b, 2b, 2b, 1b

/* As GMP enters an unrolled loop. */
idiom computed_jump
	push	%rbx
	push	%rbp
	lea	1f(%rip), %rax
	lea	(%rax,%rsi,2), %rax
	jmp	*%rax
1:	inc	%ebx
	inc	%ebp
	inc	%ebx
	inc	%ebp
	pop	%rbp
	pop	%rbx
	ret

/* What follows each call has another frame. */
idiom calls_that_do_not_return
	cmp	$3, %rsi
	jbe	1f
	push	%rax
	js	2f
	call	abort@PLT
1:	cmp	$2, %rsi
	jb	3f
	ret
2:	call	4f
3:	jmp	*%rdi
4:	ud2

idiom owns_epilogue
	push	%rbp
	push	%rbx
	sub	$8, %rsp
	mov	%rsi, %rbp
	call	*%rdi
.Lepilogue:
	add	$8, %rsp
	pop	%rbx
	pop	%rbp
	ret

idiom shares_epilogue
	push	%rbp
	push	%rbx
	push	%rax
	xor	%ebx, %ebx
	jmp	.Lepilogue

/* Read as code, the data pushes, and its last bytes swallow the next instruction. */
idiom data_in_text
	push	%rbx
	mov	1f(%rip), %rbx
	jmp	2f
1:	.byte	0x50, 0x55, 0x53, 0xc3, 0x50, 0x50, 0x48, 0xb8
2:	call	*%rdi
	pop	%rbx
	ret

/* The helper leaves it to its caller to save registers. */
idiom private_helper
	push	%rbx
	push	%rbp
	mov	%rsp, %r11
	and	$-32, %rsp
	mov	%r11, -8(%rsp)
	sub	$32, %rsp
	call	1f
	mov	24(%rsp), %rsp
	pop	%rbp
	pop	%rbx
	ret
1:	mov	%rsi, %rbp
	lea	(%rbp,%rbp), %rbx
	ret

idiom probes_large_frame
	lea	-0x3000(%rsp), %r11
1:	sub	$0x1000, %rsp
	orq	$0, (%rsp)
	cmp	%r11, %rsp
	jne	1b
	push	%rax
	call	*%rdi
	add	$0x3008, %rsp
	ret

idiom return_address_in_register
	pop	%rcx
	mov	%rsi, %rax
	push	%rcx
	ret

idiom wide_vectors
	push	%r13
	mov	%rsp, %r13
	sub	$128, %rsp
	and	$-64, %rsp
	test	%dl, %dl
	jz	1f
	kxnorw	%k1, %k1, %k1
	vpternlogd $0xff, %zmm16, %zmm16, %zmm16{%k1}{z}
	vmovdqa64 %zmm16, 64(%rsp)
	kmovw	%k1, %eax
1:	call	*%rdi
	mov	%r13, %rsp
	pop	%r13
	ret

idiom pushes_under_bare_cfi
	.cfi_startproc
	push	%rbp
	mov	%rsi, %rbp
	call	*%rdi
	pop	%rbp
	ret
	.cfi_endproc
	.type	pushes_under_bare_cfi, @function
	.size	pushes_under_bare_cfi, . - pushes_under_bare_cfi

/* Only %rcx says how deep the stack is. */
idiom pushes_in_loop, unprovable
	lea	1(%rsi), %rcx
1:	push	%rcx
	loop	1b
	lea	1(%rsi), %rcx
2:	pop	%rax
	loop	2b
	ret

idiom paths_of_two_depths, unprovable
	test	$1, %sil
	jz	1f
	push	%rax
1:	inc	%rax
	test	$1, %sil
	jz	2f
	pop	%rax
2:	ret
