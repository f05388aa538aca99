/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The little machine code that the portable tests need. */
#ifndef ARCH_H
#define ARCH_H

#include <unistd.h>

/*
 * NATIVE_FUNCTION calls its argument from a frame that a guess cannot get past,
 * and NATIVE_ROWS describes it.  SWAPPED_GETPPID makes that system call with its
 * two arguments for the stack and frame pointers.
 */

/* On aarch64, only a caller with one gives back the stack pointer that a guess has lost. */
#ifdef __aarch64__
#define HAS_FRAME_RECORD __attribute__((optimize("no-omit-frame-pointer")))
#else
#define HAS_FRAME_RECORD
#endif

#if defined __x86_64__

#define PAGE 4096UL
#define NATIVE_ABI ABI_AMD64
#define FUNCTION_SIZE 15
#define RETURN_OFFSET 9

#define NATIVE_FUNCTION { \
	0x55,			/* push %rbp */ \
	0x31, 0xed,		/* xor %ebp, %ebp */ \
	0x48, 0x83, 0xec, 0x20,	/* sub $32, %rsp */ \
	0xff, 0xd7,		/* call *%rdi */ \
	0x48, 0x83, 0xc4, 0x20,	/* add $32, %rsp */ \
	0x5d,			/* pop %rbp */ \
	0xc3,			/* ret */ \
}
#define NATIVE_ROWS .nr_rows = 4, .rows = { \
	{ 0, ROW_SP, 0, 1, { 8 } }, { 1, ROW_SP, 0, 2, { 16, -16 } }, \
	{ 7, ROW_SP, 0, 2, { 48, -16 } }, { 13, ROW_SP, 0, 2, { 16, -16 } }, \
}
#define SWAPPED_GETPPID "xchg %rdi, %rsp; xchg %rsi, %rbp; mov $110, %eax; syscall;" \
			"mov %rdi, %rsp; mov %rsi, %rbp; ret"

static inline __attribute__((always_inline)) long raw_syscall(long number, long a, long b, long c)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return number;
}

#elif defined __aarch64__

#define PAGE ((size_t)getpagesize())
#define NATIVE_ABI ABI_AARCH64_LE
#define FUNCTION_SIZE 20
#define RETURN_OFFSET 12

#define NATIVE_FUNCTION { \
	0xfd, 0x7b, 0xbd, 0xa9,	/* stp x29, x30, [sp, #-48]! */ \
	0x1d, 0x00, 0x80, 0xd2,	/* mov x29, #0 */ \
	0x00, 0x00, 0x3f, 0xd6,	/* blr x0 */ \
	0xfd, 0x7b, 0xc3, 0xa8,	/* ldp x29, x30, [sp], #48 */ \
	0xc0, 0x03, 0x5f, 0xd6,	/* ret */ \
}
#define NATIVE_ROWS .nr_rows = 3, .rows = { \
	{ 0, ROW_SP, 0, 1, { 0 } }, { 4, ROW_SP, 0, 3, { 48, -40, -48 } }, { 16, ROW_SP, 0, 1, { 0 } }, \
}
#define SWAPPED_GETPPID "mov x9, sp; mov x10, x29; mov sp, x0; mov x29, x1; mov x8, #173; svc #0;" \
			"mov sp, x9; mov x29, x10; ret"

static inline __attribute__((always_inline)) long raw_syscall(long number, long a, long b, long c)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

#elif defined __s390x__

#define PAGE 4096UL
#define NATIVE_ABI ABI_S390X
#define FUNCTION_SIZE 26
#define RETURN_OFFSET 18

#define NATIVE_FUNCTION { \
	0xeb, 0xbf, 0xf0, 0x58, 0x00, 0x24,	/* stmg %r11, %r15, 88(%r15) */ \
	0xa7, 0xfb, 0xff, 0x40,			/* aghi %r15, -192 */ \
	0xd7, 0x07, 0xf0, 0x00, 0xf0, 0x00,	/* xc 0(8, %r15), 0(%r15) */ \
	0x0d, 0xe2,				/* basr %r14, %r2 */ \
	0xeb, 0xbf, 0xf1, 0x18, 0x00, 0x04,	/* lmg %r11, %r15, 280(%r15) */ \
	0x07, 0xfe,				/* br %r14 */ \
}
#define NATIVE_ROWS .nr_rows = 4, .rows = { \
	{ 0, ROW_SP, 0, 1, { 0 } }, { 6, ROW_SP, 0, 3, { 0, -48, -72 } }, \
	{ 10, ROW_SP, 0, 3, { 192 / 8, -48, -72 } }, { 24, ROW_SP, 0, 1, { 0 } }, \
}
#define SWAPPED_GETPPID "lgr %r4, %r15; lgr %r5, %r11; lgr %r15, %r2; lgr %r11, %r3; svc 64;" \
			"lgr %r15, %r4; lgr %r11, %r5; br %r14"

static inline __attribute__((always_inline)) long raw_syscall(long number, long a, long b, long c)
{
	register long r1 __asm__("1") = number, r2 __asm__("2") = a, r3 __asm__("3") = b, r4 __asm__("4") = c;

	__asm__ volatile("svc 0" : "+d"(r2) : "d"(r1), "d"(r3), "d"(r4) : "memory");
	return r2;
}

#endif

#endif
