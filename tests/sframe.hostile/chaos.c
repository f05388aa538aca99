// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: chaos SEED SECONDS.  Walk through a table while other threads rewrite,
 * protect and unmap it, walk random stacks and a file that is being truncated,
 * lay a stored table over it and truncate, replace and unmount that, walk code whose
 * table is lent, and make each op of the call with random arguments.  Each walk is
 * made at once and deferred.  It runs for longer if the walks have not yet met the table
 * both whole and spoiled, or an op has not yet both worked and failed, which is up to
 * the scheduler.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "generated.h"
#include "loan.h"
#include "random.h"
#include "registry.h"
#include "stack.h"
#include "stored.h"

#define NR_WORDS (PAGE / sizeof(long))
#define MAX_EXTRA_SECONDS 60
#define LAST_OP STACKTRACE_LEND_RUNTIME

static struct generated code, scratch, borrower;
static int directory, lender, lent_file;
static atomic_long nr_worked[LAST_OP + 1], nr_failed[LAST_OP + 1];
static uint8_t good_table[PAGE];
static atomic_bool stop;
static atomic_long nr_operations, nr_complete, nr_cut;
static long seed;
static char mount_point[] = "/tmp/chaos-XXXXXX";

static __thread struct walk_source walks;

static bool walk_was_complete(void)
{
	struct walk walk;

	require(take_walk(&walks, &walk));
	return !strcmp(walk.end, "outermost");
}

static void walk_here(void)
{
	getppid();
	++*(walk_was_complete() ? &nr_complete : &nr_cut);
}

static void walk_through_table(void)
{
	call_generated(&code, walk_here);
}

static void walk_uncounted(void)
{
	getppid();
	walk_was_complete();
}

/* A change to the file ends its loan. */
static void walk_through_loan(void)
{
	call_generated(&borrower, walk_uncounted);
	if (!below(16))
		require(pwrite(lent_file, "", 1, 0) == 1);
}

static unsigned long awkward_word(const void *near)
{
	const unsigned long words[] = {
		0, 1, 28, 48, PAGE, -PAGE, -1, 1UL << 47, 1UL << 63, 0xffffffff81000000, below(100), random_word(),
		(unsigned long)near, (unsigned long)near + 8UL * below(NR_WORDS),
		(unsigned long)scratch.text + below(TEXT_SIZE), (unsigned long)code.text + FUNCTION_OFFSET + 9,
	};

	return PICK(words);
}

static void walk_random_stack(void)
{
	static unsigned long stack[NR_WORDS];

	for (int i = 0; i < 16; i++)
		PICK(stack) = awkward_word(stack);
	getppid_from(stack, &PICK(stack));
	walk_was_complete();
}

static int file;
static void *file_mapping;

/* With the page not mapped, the walk at once goes to the page cache. */
static void walk_file(void)
{
	require(!madvise(file_mapping, PAGE, MADV_DONTNEED));
	getppid_from(file_mapping, file_mapping);
	walk_was_complete();
}

/* A chain of frame records, so that a walk spends its time in this page. */
static void rewrite_file(void)
{
	const void *words[NR_WORDS];

	for (size_t i = 0; i < NR_WORDS; i += 2) {
		words[i] = (void **)file_mapping + i + 2;
		words[i + 1] = scratch.text + FUNCTION_OFFSET + 9;
	}
	require(!ftruncate(file, 0) && pwrite(file, words, PAGE, 0) == PAGE);
}

/* A random call can have taken the text's last byte first, and might never give it back. */
static void register_table(void)
{
	struct registration holder;

	errno = -register_unread(code.table, PAGE, code.text + FUNCTION_OFFSET, 10);
	require(!errno || errno == EEXIST);
	if (errno && find_registered(code.text + FUNCTION_OFFSET + 9, &holder) &&
	    holder.table_start != (uintptr_t)code.table) {
		submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &(struct stacktrace_sframe){
			.table_start = holder.table_start, .text_start = holder.text_start,
			.flags = holder.table_start == STACKTRACE_HELD_TABLE ? STACKTRACE_SFRAME_STORED : 0
		});
		register_unread(code.table, PAGE, code.text + FUNCTION_OFFSET, 10);
	}
}

static void spoil_table(void)
{
	switch (below(8)) {
	case 0:
		require(!mprotect(code.table, PAGE, PROT_NONE) &&
			!mprotect(code.table, PAGE, PROT_READ | PROT_WRITE));
		break;
	case 1:
		require(!munmap(code.table, PAGE));
		/* fall through */
	case 2:
		map(code.table, PAGE, PROT_READ | PROT_WRITE);
		register_table();
		/* fall through */
	case 3:
		memcpy(code.table, good_table, code.table_size);
		break;
	default:
		code.table[below(code.table_size)] = random_word();
	}
	sched_yield();
}

/* The pauses let walks meet the stored table both before and after the kernel has copied it. */
static void cover_table(void)
{
	const struct generated good = { code.text, good_table, code.table_size };
	int store;

	require(!mount("none", mount_point, "tmpfs", 0, NULL));
	store = open(mount_point, O_PATH);
	write_stored_table(&good, store, "table");
	usleep(below(2) * 10000);
	register_stored(&code, store, "table", FUNCTION_OFFSET, 10);
	usleep(below(2) * below(200000));

	if (below(2))
		write_stored_table(&(struct generated){ code.text, good_table, below(code.table_size) }, store, "table");
	if (below(2)) {
		write_stored_table(&good, store, "new");
		require(!renameat(store, "new", store, "table"));
	}
	if (below(2))
		mount(NULL, mount_point, NULL, MS_REMOUNT | MS_RDONLY, NULL);
	sched_yield();

	/* A random call can be using the descriptor. */
	require(!close(store) && (!umount(mount_point) || !umount2(mount_point, MNT_DETACH)));
	sched_yield();
	unregister_stored(code.text + FUNCTION_OFFSET);
}

static uint64_t ticket;

struct call {
	unsigned long arguments[4];
};

/* A call that can work.  What its arguments point to is put into WORDS. */
static struct call plausible_call(int op, unsigned long *words)
{
	unsigned long text = (uintptr_t)scratch.text + below(64) * (TEXT_SIZE / 64), table = (uintptr_t)scratch.table;

	switch (op) {
	case STACKTRACE_REGISTER_SFRAME:
	case STACKTRACE_UNREGISTER_SFRAME:
		return (struct call){ { table, scratch.table_size, text, 10 } };
	case STACKTRACE_REGISTER_SFRAME_BATCH:
	case STACKTRACE_UNREGISTER_SFRAME_BATCH:
		*(struct stacktrace_sframe *)words = (struct stacktrace_sframe){
			table, scratch.table_size, text, 10, .flags = below(2) ? 0 : below(8)
		};
		return (struct call){ { (uintptr_t)words, 1 + !below(4), sizeof(struct stacktrace_sframe) } };
	case STACKTRACE_BEGIN_LOAN:
		return (struct call){ { lender, lent_file, (uintptr_t)&ticket } };
	case STACKTRACE_LEND_SFRAME:
		*(struct stacktrace_loan *)words = describe_loan(lent_file, ticket);
		return (struct call){ { lender, (uintptr_t)words, sizeof(struct stacktrace_loan), below(2) } };
	case STACKTRACE_BEGIN_MAPPED_LOAN:
		*(struct stacktrace_mapping *)words = (struct stacktrace_mapping){
			(uintptr_t)borrower.text, (uintptr_t)borrower.text + TEXT_SIZE, getpid(), below(2)
		};
		return (struct call){ { lender, (uintptr_t)words, sizeof(struct stacktrace_mapping) } };
	case STACKTRACE_READ_MISSES:
		return (struct call){ { lender, (uintptr_t)words, 2, below(2) } };
	case STACKTRACE_LEND_CODE:
		*(struct stacktrace_check *)(words + 8) = (struct stacktrace_check){ 0, 0xffff, random_word() };
		*(struct stacktrace_code *)words = (struct stacktrace_code){
			(uintptr_t)(below(2) ? borrower.text : code.text) + FUNCTION_OFFSET, table, scratch.table_size,
			(uintptr_t)(words + 8), .nr_checks = 1, .pid = getpid()
		};
		return (struct call){ { lender, (uintptr_t)words, sizeof(struct stacktrace_code) } };
	case STACKTRACE_LEND_RUNTIME:
		*(struct stacktrace_runtime *)words = (struct stacktrace_runtime){
			.hosts = { { 0, random_word() } }, .heads = { { 1 + below(2), { 0, 16 }, ~0ULL } },
			.marks = { { below(3), { 0 }, ~0ULL } }, .nr_marks = 1, .flags = below(3), .pid = getpid(),
		};
		return (struct call){ { lender, (uintptr_t)words, sizeof(struct stacktrace_runtime) } };
	case STACKTRACE_HOLD_SFRAME_BATCH:
		*(struct stacktrace_held *)words = (struct stacktrace_held){ (uintptr_t)"table", text, 10, table };
		return (struct call){ { (uintptr_t)words, 1 + !below(4), sizeof(struct stacktrace_held), directory } };
	default:
		return (struct call){ { 0 } };
	}
}

/* These return how many entries have failed. */
static bool is_batch(int op)
{
	return op == STACKTRACE_REGISTER_SFRAME_BATCH || op == STACKTRACE_UNREGISTER_SFRAME_BATCH ||
	       op == STACKTRACE_HOLD_SFRAME_BATCH;
}

/* Whatever is spoiled, the kernel writes its results into the scratch page or nowhere. */
static void make_call(int op, unsigned long *words)
{
	struct call call = plausible_call(op, words);
	long result;

	for (int left = below(2) ? below(2) : below(12); left; left--)
		*(below(2) ? &PICK(call.arguments) : &words[below(12)]) = awkward_word(words);
	result = stacktrace_setup(op, call.arguments[0], call.arguments[1], call.arguments[2], call.arguments[3]);

	if (op == STACKTRACE_OPEN_LENDER && result >= 0)
		require(!close(result));
	if (op == STACKTRACE_BEGIN_MAPPED_LOAN && result >= 0) {
		const struct stacktrace_mapping *mapping = (void *)call.arguments[1];

		require(mapping->fd < 0 || !close(mapping->fd));
		ticket = mapping->ticket;
	}
	if (op < 1 || op > LAST_OP)
		require(result < 0 && errno == EINVAL);
	else if (is_batch(op) ? !result : result >= 0)
		nr_worked[op]++;
	else
		nr_failed[op]++;
}

static void call_at_random(void)
{
	int op = below(8) ? (int)below(LAST_OP + 2) : (int)random_word();

	if (op != STACKTRACE_OPEN_LENDER && op != STACKTRACE_AWAIT_WALK)
		make_call(op, (void *)(scratch.table + PAGE / 2));
}

/* These two wait, and would leave no time for the others.  They write to no memory. */
static void wait_at_random(void)
{
	make_call(below(2) ? STACKTRACE_OPEN_LENDER : STACKTRACE_AWAIT_WALK, (void *)(scratch.table + PAGE / 4));
}

static bool each_op_worked_and_failed(void)
{
	for (int op = 1; op <= LAST_OP; op++)
		if (!nr_worked[op] || !nr_failed[op])
			return false;
	return true;
}

static void (*const jobs[])(void) = {
	walk_through_table, walk_through_table, walk_random_stack, spoil_table, call_at_random,
	walk_file, rewrite_file, cover_table, walk_through_loan, wait_at_random,
};

static pthread_barrier_t ready;

/* Map nothing once the table's address can be free. */
static void *run_job(void *number)
{
	random_state = seed + (long)number;
	walks = open_walks(0, GETPPID);
	pthread_barrier_wait(&ready);
	for (; !stop; nr_operations++)
		jobs[(long)number]();
	return NULL;
}

static bool serves_once_mended(void)
{
	long before = nr_complete;

	map(code.table, PAGE, PROT_READ | PROT_WRITE);
	memcpy(code.table, good_table, code.table_size);
	register_table();
	walk_through_table();
	return nr_complete > before;
}

int main(int argc, char **argv)
{
	pthread_t threads[ARRAY_SIZE(jobs)];
	char path[] = "/tmp/chaos-XXXXXX";

	require(argc == 3);
	seed = atol(argv[1]);
	code = generate();
	scratch = generate();
	map(scratch.table + PAGE, PAGE, PROT_NONE);
	memcpy(good_table, code.table, code.table_size);
	file = memfd_create("stack", 0);
	file_mapping = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0);
	require(file_mapping != MAP_FAILED);
	require(mkdtemp(path) && mkdtemp(mount_point));
	directory = open(path, O_PATH);
	write_stored_table(&scratch, directory, "table");
	lender = open_lender();
	require(lender >= 0);
	lent_file = write_text(memfd_create("text", 0));
	borrower = map_text(lent_file);
	walks_at_once = true;
	walks = open_walks(0, GETPPID);

	require(!pthread_barrier_init(&ready, NULL, ARRAY_SIZE(jobs)));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		require(!pthread_create(&threads[i], NULL, run_job, (void *)i));
	sleep(atoi(argv[2]));
	for (int i = 0; i < MAX_EXTRA_SECONDS && !(nr_complete && nr_cut && each_op_worked_and_failed()); i++)
		sleep(1);
	stop = true;

	/* One of them may be waiting for a walk. */
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		while (pthread_tryjoin_np(threads[i], NULL))
			walk_uncounted();
	require(!close(lender) && !unlinkat(directory, "table", 0) && !rmdir(path) && !rmdir(mount_point));

	printf("%ld operations; %ld walks complete, %ld cut\n", nr_operations, nr_complete, nr_cut);
	check(nr_complete && nr_cut, "walks met the table both whole and spoiled");
	for (int op = 1; op <= LAST_OP; op++)
		printf("op %d worked %ld times, and failed %ld times\n", op, nr_worked[op], nr_failed[op]);
	check(each_op_worked_and_failed(), "each op has both worked and failed");
	check(serves_once_mended(), "the table serves again once it is left alone");
	require(!munmap(code.text, TEXT_SIZE + 2 * PAGE) && !munmap(scratch.text, TEXT_SIZE + 2 * PAGE));
	check(registry_matches_maps(), "the registry is right at the end");
	return checks_done();
}
