// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Preloaded into a program with one thread, this makes a paged table for each of its objects,
 * sets the trap flag, and before every instruction holds the rule against a shadow stack.
 *
 * It judges tables and not the kernel.  But it is a hundred times as fast as the oracle,
 * and runs on the real processor, which has instructions that QEMU lacks.
 */
#include <inttypes.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#include "check.h"
#include "decode.h"
#include "table/table.h"

#define TRAP_FLAG 0x100
#define NR_REGS 16

/* A counter can end where it began by chance. */
#define SMALL 0x10000

enum { BP = 6, SP };

struct loaded {
	const char *name;
	u64 bias, start, end;
	struct sframe_memory memory;
	struct sframe_table table;
	u8 *seen;
	u64 nr_places, nr_bare;
};

struct call {
	u64 return_address, cfa, regs[NR_REGS];

	/* Where a rule first gave another value, which is wrong if the function turns out to restore that register. */
	u64 doubted_at[NR_REGS];
};

static struct loaded objects[64];
static struct call calls[1024];
static size_t nr_objects, depth, nr_steps, nr_wrong;
static bool was_call;

static struct loaded *object_at(u64 pc)
{
	for (size_t i = 0; i < nr_objects; i++)
		if (pc >= objects[i].start && pc < objects[i].end)
			return &objects[i];
	return NULL;
}

static void complain(u64 pc, const char *what)
{
	const struct loaded *object = object_at(pc);

	if (!(object->seen[pc - object->start] & 2)) {
		fprintf(stderr, "stepper: %s at %#" PRIx64 " in %s\n", what, pc - object->bias, object->name);
		nr_wrong++;
	}
	object->seen[pc - object->start] |= 2;
}

static void doubt(struct call *call, unsigned int reg, u64 value, u64 pc)
{
	if (value != call->regs[reg] && !call->doubted_at[reg])
		call->doubted_at[reg] = pc;
}

static void judge_saves(const struct loaded *object, u64 pc, const u64 *regs, struct call *call)
{
	struct sframe_saves saves;

	require(sframe_lookup_saves(&object->table, pc - object->bias, &saves));
	for (unsigned int reg = 0; reg < NR_REGS; reg++)
		if (arch_x86_64.callee_saved >> reg & 1 && saves.at[reg] != SFRAME_SAVE_LOST)
			doubt(call, reg, saves.at[reg] ? ((const u64 *)call->cfa)[saves.at[reg]] : regs[reg], pc);
}

/* PC is the next instruction, or the last byte of a call that has just returned. */
static void judge(u64 pc, const u64 *regs)
{
	struct call *call = &calls[depth - 1];
	struct sframe_memory stack = { (void *)(regs[SP] - 128), regs[SP] - 128, call->cfa + 128 - regs[SP] };
	struct sframe_frame frame = { pc, regs[SP], regs[BP], regs, NR_REGS, true };
	struct loaded *object = object_at(pc);
	enum sframe_status status;
	struct sframe_rule rule;

	if (!object)
		return;
	status = sframe_lookup(&object->table, pc - object->bias, &rule);
	if (!object->seen[pc - object->start]) {
		object->nr_places++;
		object->nr_bare += status != SFRAME_OK;
		if (status != SFRAME_OK && getenv("STEPPER_LISTS_GAPS"))
			fprintf(stderr, "stepper: no rule at %#" PRIx64 " in %s\n", pc - object->bias, object->name);
	}
	object->seen[pc - object->start] |= 1;
	if (status == SFRAME_NO_ENTRY)
		return;

	if (status != SFRAME_OK || sframe_step(object->table.abi, &stack, &rule, &frame) != SFRAME_OK ||
	    frame.pc != call->return_address || frame.sp != call->cfa) {
		complain(pc, "wrong caller");
		return;
	}
	doubt(call, BP, frame.fp, pc);
	judge_saves(object, pc, regs, call);
}

static void leave_function(const u64 *regs)
{
	const struct call *call = &calls[--depth];

	for (unsigned int reg = 0; reg < NR_REGS; reg++)
		if (call->doubted_at[reg] && regs[reg] == call->regs[reg] && regs[reg] + SMALL > 2 * SMALL)
			complain(call->doubted_at[reg], reg == BP ? "wrong frame pointer" : "wrong saved register");
}

static bool is_call(const u8 *code)
{
	while ((*code & 0xf0) == 0x40 || *code == 0x66 || *code == 0x67 || *code == 0x3e || *code == 0xf2)
		code++;
	return *code == 0xe8 || (*code == 0xff && (code[1] & 0x38) == 0x10);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	const u64 pc = saved[REG_RIP], regs[NR_REGS] = {
		saved[REG_RAX], saved[REG_RDX], saved[REG_RCX], saved[REG_RBX], saved[REG_RSI], saved[REG_RDI],
		saved[REG_RBP], saved[REG_RSP], saved[REG_R8], saved[REG_R9], saved[REG_R10], saved[REG_R11],
		saved[REG_R12], saved[REG_R13], saved[REG_R14], saved[REG_R15],
	};

	require(signal == SIGTRAP && info->si_code == TRAP_TRACE && depth < ARRAY_SIZE(calls));
	nr_steps++;
	if (was_call) {
		calls[depth] = (struct call){ *(const u64 *)regs[SP], regs[SP] + 8 };
		memcpy(calls[depth++].regs, regs, sizeof(regs));
	} else if (depth && pc == calls[depth - 1].return_address && regs[SP] == calls[depth - 1].cfa) {
		leave_function(regs);
		if (depth)
			judge(pc - 1, regs);
	}
	if (depth)
		judge(pc, regs);
	was_call = is_call((const u8 *)pc);
}

static void make_table(struct loaded *loaded, const struct object *object)
{
	struct unwind_info info;
	struct new_table table;
	u8 *bytes;

	require(unwind_info_read(&info, object) && encode_table(&table, &info, NULL, TABLE_PAGED));
	bytes = malloc(table_size(&table));
	require(bytes);
	place_table(&table, 0, bytes);
	loaded->memory = (struct sframe_memory){ bytes, 0, table_size(&table) };
	require(sframe_open(&loaded->table, &loaded->memory, 0, table_size(&table)) == SFRAME_OK);
	free_table(&table);
	unwind_info_free(&info);
}

static int add_object(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct loaded *loaded = &objects[nr_objects];
	struct problem problem;
	struct object object;

	require(size && !unused && nr_objects < ARRAY_SIZE(objects));
	*loaded = (struct loaded){ *info->dlpi_name ? info->dlpi_name : "/proc/self/exe", info->dlpi_addr };
	if (object_open(&object, loaded->name, &problem) && !is_code(&object, (u64)add_object - loaded->bias, 1)) {
		vector_for_each(segment, &object.segments) {
			if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
				loaded->start = loaded->bias + segment->p_vaddr;
				loaded->end = loaded->start + segment->p_memsz;
			}
		}
		loaded->seen = calloc(loaded->end - loaded->start, 1);
		require(loaded->seen);
		make_table(loaded, &object);
		nr_objects++;
	}
	object_close(&object);
	return 0;
}

static void set_trap_flag(bool is_set)
{
	u64 flags = __builtin_ia32_readeflags_u64();

	__builtin_ia32_writeeflags_u64(is_set ? flags | TRAP_FLAG : flags & ~TRAP_FLAG);
}

static __attribute__((constructor)) void begin(void)
{
	static char stack[1 << 18];

	elf_version(EV_CURRENT);
	dl_iterate_phdr(add_object, NULL);
	require(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	require(!sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK },
			   NULL));
	set_trap_flag(true);
}

static __attribute__((destructor)) void end(void)
{
	set_trap_flag(false);
	for (size_t i = 0; i < nr_objects; i++)
		fprintf(stderr, "stepper: %" PRIu64 " places, %" PRIu64 " without a rule, in %s\n",
			objects[i].nr_places,
			objects[i].nr_bare, objects[i].name);
	fprintf(stderr, "stepper: %zu steps, %zu places wrong\n", nr_steps, nr_wrong);
}
