// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: generator KIND
 * Print a line, and then spin for good under two generated functions that keep no frame pointer.
 * KIND says what memory those are in, or what becomes of them; see main().
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")
#define PUT(at, type, ...) (at = mempcpy(at, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ })))

#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define SIZE 65536
#define SECOND 256

/* Enough that the bytes around the call say nothing of the frame. */
#define NR_NOPS 24

/* It calls its first argument, with the second. */
typedef void relay(void *callee, void (*argument)(void));

static long rounds = 1000000;

/* EXTRA is from 0 to 5.  It passes its second argument on as the first. */
static void write_relay(uint8_t *at, int extra)
{
	uint8_t *start = at;

#ifdef __x86_64__
	PUT(at, uint8_t, 0x55, 0x31, 0xed, 0x48, 0x83, 0xec, 32 + 16 * extra, 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7);
	at = (uint8_t *)memset(at, 0x90, NR_NOPS) + NR_NOPS;
	PUT(at, uint8_t, 0xff, 0xd0);
	at = (uint8_t *)memset(at, 0x90, NR_NOPS) + NR_NOPS;
	PUT(at, uint8_t, 0x48, 0x83, 0xc4, 32 + 16 * extra, 0x5d, 0xc3);
#else
	PUT(at, uint32_t, 0xa9bf7bfd, 0xd280001d, 0xd10083ff + (16 * extra << 10), 0xaa0003e2, 0xaa0103e0);
	for (int nr = 0; nr <= NR_NOPS; nr++)
		PUT(at, uint32_t, nr == NR_NOPS / 2 ? 0xd63f0040 : 0xd503201f);
	PUT(at, uint32_t, 0x910083ff + (16 * extra << 10), 0xa8c17bfd, 0xd65f03c0);
#endif
	__builtin___clear_cache((char *)start, (char *)at);
}

static void write_relays(uint8_t *code, int extra)
{
	write_relay(code, extra);
	write_relay(code + SECOND, 5 - extra);
}

static FRAME void spin(void)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}

/* Leave return addresses where the frames will be, for a rule that has the wrong size to find. */
static FRAME void litter(void)
{
	void *volatile words[64];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = __builtin_return_address(0);
}

static FRAME void decoy(void)
{
	litter();
	NO_TAIL_CALL;
}

static FRAME void enter(uint8_t *code)
{
	decoy();
	((relay *)code)(code + SECOND, spin);
	NO_TAIL_CALL;
}

static uint8_t *map_code(size_t size, int protection, int flags, int fd)
{
	uint8_t *code = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	require(code != MAP_FAILED);
	return code;
}

static uint8_t *in_file(int fd, int flags)
{
	uint8_t *view;

	require(fd >= 0 && !ftruncate(fd, SIZE));
	view = map_code(SIZE, RW, MAP_SHARED, fd);
	write_relays(view, 0);
	if (flags == MAP_PRIVATE)
		munmap(view, SIZE);
	return map_code(SIZE, RX, flags, fd);
}

/* As servers do to get huge pages. */
static void move_own_text(void)
{
	extern char _init[], etext[];
	const size_t page = getpagesize();
	char *start = (char *)((uintptr_t)_init & -page);
	size_t size = (etext - start + page - 1) & -page;
	void *copy = memcpy(map_code(size, RW, MAP_PRIVATE, -1), start, size);

	__builtin___clear_cache(copy, (char *)copy + size);
	require(!mprotect(copy, size, RX) && mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

/* Each page has a new function, amid random branches that lead all over the others. */
static void generate_for_ever(void)
{
	enum { NR_PAGES = 2048, PAGE_SIZE = 4096 };
	uint8_t *code = map_code(NR_PAGES * PAGE_SIZE, RW | PROT_EXEC, MAP_PRIVATE, -1);

	for (uint8_t *at = code; at < code + (NR_PAGES - 1) * PAGE_SIZE;) {
		int32_t distance = (code - at + random() % (NR_PAGES * PAGE_SIZE)) / 12 * 12;

#ifdef __x86_64__
		PUT(at, uint8_t, 0x0f, 0x84);
		PUT(at, int32_t, distance);
#else
		PUT(at, uint32_t, 0x54000000 | (distance / 4 & 0x7ffff) << 5);
#endif
	}
	for (unsigned int round = 0;; round++) {
		uint8_t *page = code + round % NR_PAGES * PAGE_SIZE;

		write_relays(page, round / NR_PAGES % 6);
		enter(page);
	}
}

static FRAME void run(uint8_t *code, bool rewrites)
{
	for (unsigned int round = 0;; round++) {
		if (rewrites)
			write_relays(code, round % 6);
		if (rewrites && round == 3000)
			puts("rewritten");
		enter(code);
	}
}

int main(int argc, char **argv)
{
	uint8_t *code = map_code(SIZE, RW | PROT_EXEC, MAP_PRIVATE, -1);
	const char *kind = argv[argc - 1];

	setlinebuf(stdout);
	write_relays(code, 0);
	if (!strcmp(kind, "protected"))
		require(!mprotect(code, SIZE, RX));
	else if (!strcmp(kind, "mapped-twice"))
		code = in_file(memfd_create("code", 0), MAP_SHARED);
	else if (!strcmp(kind, "no-elf-file"))
		code = in_file(open(".", O_TMPFILE | O_RDWR, 0600), MAP_PRIVATE);
	else if (!strcmp(kind, "moved"))
		move_own_text();
	else
		require(!strcmp(kind, "writable") || !strcmp(kind, "rewritten") || !strcmp(kind, "endless"));

	puts("ready");
	if (!strcmp(kind, "endless"))
		generate_for_ever();
	run(code, !strcmp(kind, "rewritten"));
	NO_TAIL_CALL;
}
