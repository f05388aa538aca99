// SPDX-License-Identifier: GPL-3.0-or-later
/* At the end of exec, the stack that BPF gives by build id is the new program's. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "walks.h"

#define SET(to, value)		{ BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value }
#define SET_TO_VALUE(to, map)	{ BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_VALUE, 0, map }, { 0 }
#define CALL(helper)		{ BPF_JMP | BPF_CALL, 0, 0, 0, helper }
#define EXIT			{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 }

static struct bpf_stack_build_id frames[4];

static int bpf(int command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	require(result >= 0);
	return result;
}

/* A program that writes the user stack to MAP. */
static int load_program(int map)
{
	const struct bpf_insn code[] = {
		SET_TO_VALUE(2, map), SET(3, sizeof(frames)), SET(4, BPF_F_USER_STACK | BPF_F_USER_BUILD_ID),
		CALL(BPF_FUNC_get_stack), SET(0, 0), EXIT,
	};
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_TRACEPOINT };

	attr.insns = (uintptr_t)code;
	attr.insn_cnt = ARRAY_SIZE(code);
	attr.license = (uintptr_t)"GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

int main(void)
{
	static union bpf_attr create = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = sizeof(frames), .max_entries = 1,
	};
	static union bpf_attr look_up;
	struct walk_source source = open_bare_walks(0, "sched/sched_process_exec", false);
	int map = bpf(BPF_MAP_CREATE, &create), key = 0, status;

	require(!ioctl(source.trigger, PERF_EVENT_IOC_SET_BPF, load_program(map)));
	if (!fork())
		_exit(execl("/usr/bin/true", "true", NULL));
	require(wait(&status) > 0 && !status);

	look_up.map_fd = map;
	look_up.key = (uintptr_t)&key;
	look_up.value = (uintptr_t)frames;
	bpf(BPF_MAP_LOOKUP_ELEM, &look_up);
	check_equal(frames[0].status, BPF_STACK_BUILD_ID_VALID, "the first frame is in a file that is mapped");
	check_equal(frames[1].status, BPF_STACK_BUILD_ID_EMPTY, "and it is the only one, as at any entry point");
	return checks_done();
}
