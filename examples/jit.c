// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A small JIT compiler for x86-64, whose code profilers can see through.
 *
 * It compiles postfix formulas such as "x3*f1+": x is the argument, a digit is
 * itself, and f applies a C function.  Operands live on the machine's stack and
 * there is no frame pointer, so each push and pop needs a row for libsframe-jit.
 *
 * usage: jit [FUNCTIONS]
 */
#include <err.h>
#include <sframe-jit.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE		4096
#define MAX_FORMULA	64
#define NR_LIVE		100

struct compiler {
	uint8_t *code;
	uint32_t size;
	int frame_size;		/* With the return address. */
	struct sframe_jit_row rows[4 * MAX_FORMULA + 4];
	size_t nr_rows;
};

/* From here on, the caller's stack pointer is SIZE bytes above ours. */
static void set_frame_size(struct compiler *c, int size)
{
	c->frame_size = size;
	c->rows[c->nr_rows++] = (struct sframe_jit_row){
		.offset = c->size, .cfa_base = SFRAME_JIT_FROM_SP, .cfa_offset = size, .ra_offset = -8,
	};
}

/* Append an instruction that pushes so many words, or pops them if negative. */
static void emit(struct compiler *c, const void *bytes, size_t size, int pushes)
{
	memcpy(c->code + c->size, bytes, size);
	c->size += size;
	if (pushes)
		set_frame_size(c, c->frame_size + 8 * pushes);
}

#define EMIT(c, bytes, pushes) emit(c, bytes, sizeof(bytes) - 1, pushes)

static __attribute__((noinline)) uint64_t scramble(uint64_t value)
{
	for (int round = 0; round < 100; round++)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
	return value;
}

static void emit_call(struct compiler *c, uint64_t (*callee)(uint64_t))
{
	int padding;

	EMIT(c, "\x5f", -1);				/* pop %rdi */
	padding = c->frame_size % 16;
	if (padding)
		EMIT(c, "\x50", 1);			/* push %rax */
	EMIT(c, "\x48\xb8", 0);				/* movabs $callee, %rax */
	emit(c, &callee, sizeof(callee), 0);
	EMIT(c, "\xff\xd0", 0);				/* call *%rax */
	if (padding)
		EMIT(c, "\x59", -1);			/* pop %rcx */
	EMIT(c, "\x50", 1);				/* push %rax */
}

static void emit_operation(struct compiler *c, char operation)
{
	switch (operation) {
	case 'x':
		EMIT(c, "\x53", 1);			/* push %rbx */
		break;
	case '+':
		EMIT(c, "\x58", -1);			/* pop %rax */
		EMIT(c, "\x48\x01\x04\x24", 0);		/* add %rax, (%rsp) */
		break;
	case '*':
		EMIT(c, "\x58", -1);			/* pop %rax */
		EMIT(c, "\x48\x0f\xaf\x04\x24", 0);	/* imul (%rsp), %rax */
		EMIT(c, "\x48\x89\x04\x24", 0);		/* mov %rax, (%rsp) */
		break;
	case 'f':
		emit_call(c, scramble);
		break;
	default:
		emit(c, (uint8_t[]){ 0x6a, operation - '0' }, 2, 1);	/* push $digit */
	}
}

/* FORMULA is well formed, and no longer than MAX_FORMULA.  Return the size of the code. */
static uint32_t compile(uint8_t *code, const char *formula)
{
	struct compiler c = { .code = code };

	set_frame_size(&c, 8);
	EMIT(&c, "\x53", 1);				/* push %rbx */
	EMIT(&c, "\x48\x89\xfb", 0);			/* mov %rdi, %rbx */
	for (; *formula; formula++)
		emit_operation(&c, *formula);
	EMIT(&c, "\x58", -1);				/* pop %rax */
	EMIT(&c, "\x5b", -1);				/* pop %rbx */
	EMIT(&c, "\xc3", 0);				/* ret */

	/* The code runs just as well if this fails, or if the kernel takes no tables. */
	sframe_jit_add_rows(code, c.size, c.rows, c.nr_rows);
	return c.size;
}

/* Each function has a page. */
static void create(uint8_t *page, const char *formula, FILE *perf_map)
{
	uint32_t size;

	if (mprotect(page, PAGE, PROT_READ | PROT_WRITE))
		err(1, "mprotect");
	size = compile(page, formula);
	if (mprotect(page, PAGE, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	fprintf(perf_map, "%lx %x jit:%s\n", (unsigned long)page, size, formula);
}

static void destroy(uint8_t *page)
{
	sframe_jit_remove(page, PAGE);
	munmap(page, PAGE);
}

static __attribute__((noinline)) uint64_t evaluate(const void *page)
{
	uint64_t (*code)(uint64_t) = page;
	uint64_t sum = 0;

	for (uint64_t x = 0; x < 200; x++)
		sum += code(x);
	return sum;
}

/* A polynomial in x with NUMBER's digits as coefficients, and f at changing depths. */
static void make_formula(char *formula, unsigned int number)
{
	int nr_digits = 0;

	for (; number || !nr_digits; number /= 10, nr_digits++)
		formula += sprintf(formula, "%ux", number % 10);
	formula = stpcpy(formula, "f");
	while (nr_digits--)
		formula = stpcpy(formula, nr_digits ? "+*" : "+");
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 10000;
	char formula[MAX_FORMULA], path[32];
	uint8_t *arena;
	uint64_t sum = 0;
	FILE *perf_map;

	if (argc > 2 || count < 1 || count > 1000000)
		errx(2, "usage: jit [FUNCTIONS], from 1 to 1000000");

	/* A perf map cannot say that a function has gone, so no address is used twice. */
	arena = mmap(NULL, count * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (arena == MAP_FAILED)
		err(1, "mmap");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	perf_map = fopen(path, "wx");
	if (!perf_map)
		err(1, "%s", path);

	for (long i = 0; i < count + NR_LIVE; i++) {
		if (i < count) {
			make_formula(formula, i);
			create(arena + i * PAGE, formula, perf_map);
			sum += evaluate(arena + i * PAGE);
		}
		if (i >= NR_LIVE)
			destroy(arena + (i - NR_LIVE) * PAGE);
	}
	if (fclose(perf_map))
		err(1, "%s", path);
	printf("%ld functions, sum %lx\n", count, sum);
	return 0;
}
