// SPDX-License-Identifier: GPL-3.0-or-later
#include <search.h>

#include "process/machine.h"
#include "profile/made-up.h"
#include "profile/perf-data.h"
#include "profile/recording.h"
#include "util/allocate.h"

struct wait {
	u32 thread;
	u32 node;		/* 0 while the thread runs. */
	u64 since;
	bool has_exited;	/* It then leaves the processor once more, for good. */
};

static int by_thread(const void *a, const void *b)
{
	return COMPARE(((const struct wait *)a)->thread, ((const struct wait *)b)->thread);
}

static struct wait *find_wait(struct recording *recording, u32 thread)
{
	const struct wait key = { .thread = thread };

	return find_or_copy(&key, sizeof(key), &recording->waits, by_thread);
}

static void end_wait(struct recording *recording, struct wait *wait, u64 time)
{
	if (wait->node && time > wait->since)
		recording->tree.weights.items[wait->node].nanoseconds += time - wait->since;
	wait->node = 0;
}

static u32 find_root(struct recording *recording, struct space *space)
{
	if (!space->root) {
		struct sampled_process *process = vector_add(&recording->processes);

		process->pid = space->pid;
		memcpy(process->name, space->name, sizeof(process->name));
		space->root = child_of(&recording->tree, 0, 0, recording->processes.count - 1);
	}
	return space->root;
}

/* The first address that lies in no known file has us look at the process. */
static const struct code_object *find_code(struct recording *recording, struct space *space, const struct event *sample,
					   u64 *addr)
{
	const struct code_object *file = find_file_code(&recording->spaces, space, addr);

	if (!file && !space->generated) {
		space->generated = add_code_object(&recording->objects, CODE_GENERATED, "[generated]");
		open_generated_object(space->generated, space->pid, recording->start_time / 1e9);
		make_up_process(&recording->stream, sample, space);
		file = find_file_code(&recording->spaces, space, addr);
	}
	if (!file && is_name_word(*addr) && !space->has_names_mapping) {
		make_up_names_mapping(&recording->stream, sample);
		space->has_names_mapping = true;
	}
	return file ?: space->generated;
}

/*
 * Add the frames from FIRST up to END, outermost first.  All but the innermost are return
 * addresses, and what comes after a call can be of another function, inlined or not.
 */
static u32 add_frames(struct recording *recording, struct space *space, const struct event *sample, u32 node,
		      const u64 *first, const u64 *end)
{
	while (end-- > first) {
		u64 addr = *end - (end != first && !is_name_word(*end));
		const struct code_object *object = first[-1] == PERF_CONTEXT_KERNEL ? recording->kernel :
						   find_code(recording, space, sample, &addr);

		node = child_of(&recording->tree, node, object->number, addr);
	}
	return node;
}

/* Until exec returns or exit ends, the registers are those of the old program, whose memory has gone. */
static bool is_of_old_program(struct space *space, const struct event *sample, u64 addr)
{
	if ((sample->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    (space->has_left_program && has_file_in(space, addr, addr + 1)))
		space->has_left_program = false;
	return space->has_left_program;
}

static u32 add_stack(struct recording *recording, struct space *space, const struct event *sample)
{
	const u64 *end = sample->chain + sample->chain_length;
	u32 node = find_root(recording, space);

	for (const u64 *word = end; word-- > sample->chain;) {
		if (*word < PERF_CONTEXT_MAX)
			continue;
		if (*word == PERF_CONTEXT_KERNEL ||
		    (*word == PERF_CONTEXT_USER && word + 1 < end && !is_of_old_program(space, sample, word[1])))
			node = add_frames(recording, space, sample, node, word + 1, end);
		end = word;
	}
	return node;
}

/* Process 0 is the idle loop, or lies outside our pid namespace.  One that has been reaped has the id -1. */
static void take_sample(struct recording *recording, const struct event *sample)
{
	struct wait *wait = recording->is_of_waits ? find_wait(recording, sample->thread) : NULL;
	struct space *space;
	u32 node;

	if ((pid_t)sample->pid <= 0 || (pid_t)sample->pid == recording->held ||
	    (wait && (wait->has_exited || (pid_t)sample->thread < 0)))
		return;
	space = find_space(&recording->spaces, sample->pid);
	if (!*space->name && !space->was_sampled)
		make_up_process(&recording->stream, sample, space);
	space->was_sampled = true;

	node = add_stack(recording, space, sample);
	add_weight(&recording->tree.weights.items[node], (struct weight){ 1, wait ? 0 : sample->period });
	recording->nr_samples++;
	if (wait)
		*wait = (struct wait){ sample->thread, node, .since = sample->time };
}

static void follow_thread(struct recording *recording, const struct event *event)
{
	const u32 type = event->header->type;
	const struct fork_body *task = event->body;

	if ((type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	    !(event->header->misc & PERF_RECORD_MISC_SWITCH_OUT))
		end_wait(recording, find_wait(recording, event->thread), event->time);
	else if ((type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) && event->size >= sizeof(*task))
		find_wait(recording, task->thread)->has_exited = type == PERF_RECORD_EXIT;
}

static void take_event(const struct event *event, void *context)
{
	struct recording *recording = context;
	const u32 type = event->header->type;

	if (type == PERF_RECORD_SAMPLE) {
		take_sample(recording, event);
	} else {
		if (type == PERF_RECORD_LOST && event->size >= 2 * sizeof(u64))
			recording->nr_lost += ((const u64 *)event->body)[1];
		/* The flag marks what perf has read from /proc. */
		if (type == PERF_RECORD_FORK && !(event->header->misc & PERF_RECORD_MISC_FORK_EXEC))
			recording->nr_new_threads++;
		if (type == PERF_RECORD_COMM && event->header->misc & PERF_RECORD_MISC_COMM_EXEC &&
		    (pid_t)event->pid == recording->held)
			recording->held = 0;
		if (recording->is_of_waits)
			follow_thread(recording, event);
		update_spaces(&recording->spaces, event);
	}
	if (recording->copy)
		copy_event(recording->copy, event);
}

void begin_recording(struct recording *recording)
{
	*recording = (struct recording){ .stream = { take_event, .context = recording }, .spaces.objects = &recording->objects };
	recording->max_stack = kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
	begin_tree(&recording->tree);
	recording->kernel = add_code_object(&recording->objects, CODE_KERNEL, "[kernel]");
}

void restart_recording(struct recording *recording)
{
	clear_stream(&recording->stream);
	if (recording->copy)
		clear_perf_data(recording->copy);
}

struct ending {
	struct recording *recording;
	u64 time;
};

static void end_last_wait(const void *node, VISIT which, void *context)
{
	const struct ending *ending = context;

	if (which == postorder || which == leaf)
		end_wait(ending->recording, *(struct wait *const *)node, ending->time);
}

void end_recording(struct recording *recording, u64 time)
{
	end_stream(&recording->stream);
	twalk_r(recording->waits, end_last_wait, &(struct ending){ recording, time });
}

void free_recording(struct recording *recording)
{
	clear_stream(&recording->stream);
	tdestroy(recording->waits, free);
	free_spaces(&recording->spaces);
	free_code_objects(&recording->objects);
	free(recording->processes.items);
	free_tree(&recording->tree);
}
