// SPDX-License-Identifier: GPL-3.0-or-later
#include <signal.h>

#include "process/process.h"
#include "profile/jvm.h"
#include "util/allocate.h"
#include "util/run.h"

#define JCMD_SECONDS "30"

/* jcmd sends SIGQUIT, which would end any other process. */
static bool is_jvm(pid_t pid)
{
	struct problem ignored = { 0 };
	struct process process;
	const bool is = process_read(&process, pid, &ignored) && maps_file(&process, "libjvm.so");

	process_free(&process);
	return is && catches_signal(pid, SIGQUIT);
}

/* The jcmd beside that JVM would be a program of its user's.  A JVM that is stopped never answers. */
static void ask_for_map(pid_t jvm)
{
	char *pid = format_string("%d", jvm);

	run_quietly("timeout", (const char *[]){ "timeout", "--foreground", JCMD_SECONDS, "jcmd", pid, "Compiler.perfmap", NULL });
	free(pid);
}

void ask_jvms_for_maps(const struct recording *recording)
{
	bool *has_words = allocated(calloc(recording->objects.list.count + 1, sizeof(*has_words)));

	vector_for_each(node, &recording->tree.nodes)
		has_words[node->owner] |= is_name_word(node->value);
	vector_for_each(object, &recording->objects.list)
		if ((*object)->pid && !has_words[(*object)->number] && is_jvm((*object)->pid))
			ask_for_map((*object)->pid);
	free(has_words);
}
