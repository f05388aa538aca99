// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: remote QEMU FUNCTION[,FUNCTION...] STEPS PROGRAM [ARGUMENT...]
 * Run a static Go program under qemu-user up to each FUNCTION, and print the callers of the last, by its table.
 * Then step through at most STEPS instructions of that call, and hold each whole stack against a shadow stack.
 *
 * It talks to QEMU as gdb would.  Unlike the oracle it needs no kernel, so it serves any architecture at once.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "elf/symbols.h"
#include "decode.h"
#include "table/table.h"

#define MAX_DEPTH 128
#define LONGEST_INSTRUCTION 15

/* A frame pointer can be saved below the stack pointer. */
#define BELOW_SP 16
#define CHUNK 512
#define MOST_STACK (64 * 1024)

#define GDB_SIGTRAP 5
#define MORESTACK "runtime.morestack"

struct call {
	u64 return_address, sp, fp;
};

static struct object object;
static struct symbols symbols;
static struct sframe_table table;
static FILE *from_qemu;
static char reply[4096], thread[32];
static u64 regs[32], pc, sp;

static __attribute__((format(printf, 1, 2))) void ask(const char *format, ...)
{
	unsigned int sum = 0;
	va_list arguments;
	char request[64];

	va_start(arguments, format);
	vsnprintf(request, sizeof(request), format, arguments);
	va_end(arguments);
	for (const char *at = request; *at; at++)
		sum += *at;
	dprintf(fileno(from_qemu), "+$%s#%02x", request, sum % 256);

	*reply = '\0';
	require(fscanf(from_qemu, "%*[+]$") != EOF);
	require(fscanf(from_qemu, "%4095[^#]", reply) != EOF && fscanf(from_qemu, "#%*2c") != EOF);
}

static void take_bytes(u8 *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		out[i] = strtoul((const char[]){ reply[2 * i], reply[2 * i + 1], '\0' }, NULL, 16);
}

static void read_registers(void)
{
	static const u8 x86_64_order[] = { 0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	const bool is_s390x = object.abi_id == SFRAME_ABI_S390X, is_x86_64 = object.abi_id == SFRAME_ABI_AMD64;
	const unsigned int count = is_s390x || is_x86_64 ? 16 : 32;
	u8 words[33][8];

	ask("g");
	take_bytes(*words, sizeof(words));
	for (unsigned int i = 0; i < count; i++)
		regs[is_x86_64 ? x86_64_order[i] : i] = sframe_load(object.abi, words[is_s390x ? i + 2 : i], 8);
	pc = sframe_load(object.abi, words[is_s390x ? 1 : count], 8);
	sp = regs[object.abi->sp_reg];
}

static u64 read_word(u64 addr)
{
	u8 word[8];

	ask("m%" PRIx64 ",8", addr);
	take_bytes(word, sizeof(word));
	return sframe_load(object.abi, word, sizeof(word));
}

static bool read_more(struct sframe_memory *stack)
{
	if (stack->size == MOST_STACK)
		return false;
	ask("m%" PRIx64 ",%x", (uint64_t)(stack->addr + stack->size), CHUNK);
	if (strlen(reply) != 2 * CHUNK)
		return false;
	take_bytes((u8 *)stack->bytes + stack->size, CHUNK);
	stack->size += CHUNK;
	return true;
}

/* Return the number of callers. */
static size_t walk(struct call callers[MAX_DEPTH], bool *is_complete)
{
	static u8 bytes[MOST_STACK];
	struct sframe_memory stack = { bytes, (sp - BELOW_SP) & -CHUNK };
	struct sframe_frame frame = { pc, sp, regs[object.abi->fp_reg], regs, ARRAY_SIZE(regs), true };
	enum sframe_status status;
	struct sframe_rule rule;
	size_t count = 0;

	while ((status = sframe_lookup(&table, sframe_lookup_pc(&frame), &rule)) == SFRAME_OK && count < MAX_DEPTH) {
		do
			status = sframe_step(object.abi, &stack, &rule, &frame);
		while (status == SFRAME_STACK_FAULT && read_more(&stack));
		if (status != SFRAME_OK)
			break;
		callers[count++] = (struct call){ frame.pc, frame.sp, frame.fp };
	}
	*is_complete = status == SFRAME_OUTERMOST;
	return count;
}

static unsigned int stop_signal(void)
{
	unsigned int signal;

	require(sscanf(reply, "T%2xthread:%31[^;]", &signal, thread) == 2);
	return signal;
}

static u64 address_of(const char *name)
{
	vector_for_each(symbol, &symbols.sorted)
		if (!strncmp(symbol->name, name, strlen(name)) &&
		    (!symbol->name[strlen(name)] || !strcmp(symbol->name + strlen(name), ".abi0")))
			return symbol->start;
	return 0;
}

static void run_to(uint64_t addr)
{
	require(addr);
	ask("Z0,%" PRIx64 ",2", addr);
	for (ask("c"); stop_signal() != GDB_SIGTRAP;)
		ask("vCont;C%02x:%s;c", stop_signal(), thread);
	ask("z0,%" PRIx64 ",2", addr);
	ask("Hg%s", thread);
	read_registers();
}

/* Return the return address, if the instruction is a call. */
static u64 take_step(void)
{
	const u64 last_pc = pc, last_sp = sp;
	u64 link;

	do {
		ask("vCont;s:%s", thread);
		read_registers();
	} while (pc == last_pc && sp == last_sp);

	if (object.abi->ra_reg != SFRAME_NO_REG)
		link = regs[object.abi->ra_reg];
	else
		link = sp == last_sp - 8 ? read_word(sp) : 0;
	return link - last_pc - 1 < (object.abi->ra_reg == SFRAME_NO_REG ? LONGEST_INSTRUCTION : 6) &&
	       pc - last_pc > LONGEST_INSTRUCTION ? link : 0;
}

/* Go has no frame pointer on s390x. */
static bool same_call(const struct call *a, const struct call *b)
{
	return a->return_address == b->return_address && a->sp == b->sp &&
	       (a->fp == b->fp || object.abi_id == SFRAME_ABI_S390X);
}

static void step_through(long most_steps, const struct call *first, size_t nr_first)
{
	const u64 pushed = object.abi->ra_reg == SFRAME_NO_REG ? 8 : 0;
	long nr_steps = 0, nr_exact = 0, nr_wrong = 0;
	struct call shadow[MAX_DEPTH] = { 0 };
	size_t depth = nr_first;

	for (size_t i = 0; i < nr_first; i++)
		shadow[nr_first - 1 - i] = first[i];

	for (; nr_steps < most_steps && depth >= nr_first; nr_steps++) {
		struct call callers[MAX_DEPTH];
		bool is_complete, is_right;
		size_t count = walk(callers, &is_complete);
		u64 link;

		is_right = count <= depth;
		for (size_t i = 0; is_right && i < count; i++)
			is_right = same_call(&callers[i], &shadow[depth - 1 - i]);
		if (is_right && is_complete && count == depth)
			nr_exact++;
		else if (is_right && nr_steps - nr_exact < 10)
			printf("cut at %#" PRIx64 " in %s\n", (uint64_t)pc, symbol_name(&symbols, pc));
		if (!is_right && nr_wrong++ < 10)
			printf("wrong at %#" PRIx64 " in %s\n", (uint64_t)pc, symbol_name(&symbols, pc));

		link = take_step();
		require(depth < MAX_DEPTH);

		/* The other threads run on, so Go asks this one to give way every few milliseconds. */
		if (link && !strncmp(symbol_name(&symbols, pc), MORESTACK, strlen(MORESTACK)))
			run_to(link);
		else if (link)
			shadow[depth++] = (struct call){ link, sp + pushed, regs[object.abi->fp_reg] };
		for (size_t i = nr_first - 1; !link && i < depth; i++)
			if (pc == shadow[i].return_address && sp == shadow[i].sp)
				depth = i;
	}
	printf("%ld steps, %ld exact, %ld wrong\n", nr_steps, nr_exact, nr_wrong);
}

static void make_table(void)
{
	static struct sframe_memory memory;
	struct unwind_info info;
	struct new_table new;

	require(unwind_info_read(&info, &object) && encode_table(&new, &info, NULL, TABLE_PAGED));
	memory = (struct sframe_memory){ malloc(table_size(&new)), 0, table_size(&new) };
	require(memory.bytes);
	place_table(&new, 0, (u8 *)memory.bytes);
	require(sframe_open(&table, &memory, 0, memory.size) == SFRAME_OK);
}

/* COMMAND has room for three words before the program. */
static pid_t start_qemu(char *qemu, char **command)
{
	struct sockaddr_un address = { AF_UNIX };
	char directory[] = "/tmp/remote-XXXXXX";
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	pid_t child;

	require(fd >= 0 && mkdtemp(directory));
	sprintf(address.sun_path, "%s/socket", directory);
	command[0] = qemu;
	command[1] = "-g";
	command[2] = address.sun_path;
	child = fork();
	require(child >= 0);
	if (!child)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || execvp(qemu, command));

	while (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		require(!usleep(10000) && !waitpid(child, NULL, WNOHANG));
	require(!unlink(address.sun_path) && !rmdir(directory) && (from_qemu = fdopen(fd, "r")));
	return child;
}

int main(int argc, char **argv)
{
	struct call callers[MAX_DEPTH];
	struct problem problem;
	bool is_complete;
	char *functions;
	long most_steps;
	size_t count;
	pid_t qemu;

	require(argc > 4 && elf_version(EV_CURRENT) != EV_NONE && object_open(&object, argv[4], &problem));
	functions = argv[2];
	most_steps = atol(argv[3]);
	make_table();
	symbols_read(&symbols, &object);
	qemu = start_qemu(argv[1], argv + 1);
	for (const char *name; (name = strsep(&functions, ","));)
		run_to(address_of(name));

	count = walk(callers, &is_complete);
	printf("callers:");
	for (size_t i = 0; i < count; i++)
		printf(" %s", symbol_name(&symbols, callers[i].return_address - 1));
	puts(is_complete ? ", complete" : ", cut");
	if (most_steps && count)
		step_through(most_steps, callers, count);
	return kill(qemu, SIGKILL) || waitpid(qemu, NULL, 0) < 0;
}
