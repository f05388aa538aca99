// SPDX-License-Identifier: GPL-3.0-or-later
/* A compiler that knows nothing of us, with the library preloaded. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "functions.h"
#include "stack.h"
#include "table.h"

#define WRITABLE (PROT_READ | PROT_WRITE)
#define RUNNABLE (PROT_READ | PROT_EXEC)

static int (*pass_on)(void *eh_frame, int is_new);

/* backtrace() gets past the function only if libgcc has been told too. */
static bool both_unwind(const uint8_t *code)
{
	((void (*)(void (*)(void)))code)(capture_stacks);
	return true_stack.depth > 3 && kernel_stack_is_true();
}

static void test_frames(void)
{
	uint8_t *code = map(NULL, 4 * PAGE, WRITABLE | PROT_EXEC), *far = code + 3 * PAGE;
	_Alignas(8) uint8_t eh_frame[512];

	for (int extra = 0; extra < 2; extra++) {
		const struct function functions[] = { write_function(far, extra + 2), write_function(code, extra) };

		write_eh_frame(eh_frame, functions, 2);
		pass_on(eh_frame, true);
		check(gets_cached(code) && gets_cached(far), "registered CFI is followed, round %d", extra);
		check(both_unwind(code) && both_unwind(far), "libgcc has it too, round %d", extra);
		pass_on(eh_frame, false);
		check(!is_walked(code) && !is_walked(far) && !count_generated_ranges(), "it goes, round %d", extra);
	}
}

static void rewrite(uint8_t *page, size_t offset, int extra)
{
	require(!mprotect(page, PAGE, WRITABLE));
	write_function(page + offset, extra);
	require(!mprotect(page, PAGE, RUNNABLE));
}

static bool is_flat_over_many_pages(void)
{
	size_t early = 0;

	for (int round = 0; round < 2000; round++) {
		uint8_t *page = map(NULL, PAGE, WRITABLE);

		rewrite(page, 0, round % 5);
		munmap(page, PAGE);
		early = round == 100 ? mallinfo2().uordblks : early;
	}
	return mallinfo2().uordblks < early + 16384;
}

static void test_watching(void)
{
	uint8_t *page = map(NULL, 2 * PAGE, WRITABLE), *shared;
	struct generated own;

	errno = EDOM;
	rewrite(page, 0, 0);
	check(errno == EDOM && gets_cached(page), "code that is made executable gets rules");
	rewrite(page, 128, 1);
	rewrite(page + PAGE, 0, 2);
	check(is_walked(page) && is_walked(page + 128) && is_walked(page + PAGE), "so does more of it");
	rewrite(page, 0, 3);
	check(gets_cached(page) && is_walked(page + 128), "code that has changed gets new ones");
	munmap(page + PAGE, PAGE);
	check(is_walked(page), "the next page can be unmapped");
	check(mprotect(page + PAGE, PAGE, RUNNABLE) && errno == ENOMEM, "an error is the kernel's");
	require(!mprotect(page, PAGE, WRITABLE | PROT_EXEC));
	check(!count_generated_ranges(), "code that could change unseen has none");

	shared = mmap(NULL, PAGE, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	rewrite(shared, 0, 0);
	check(!count_generated_ranges(), "nor has shared memory");
	check(is_flat_over_many_pages() && !count_generated_ranges(), "pages that come and go leave nothing behind");

	own = generate();
	check(!register_text(&own, 0, TEXT_SIZE) && walks_through(&own), "a program can still register its own table");
}

int main(void)
{
	void *module;

	check(!dlopen("libsframe-jit.so.1", RTLD_LAZY | RTLD_NOLOAD), "until there is code, the library is not loaded");
	hold_tracepoints();
	module = dlopen("jit/libregistrar.so", RTLD_NOW | RTLD_LOCAL);
	require(module);
	pass_on = dlsym(module, "pass_on");
	test_frames();
	if (NATIVE_ABI != ABI_S390X)
		test_watching();
	return checks_done();
}
