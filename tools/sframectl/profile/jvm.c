// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/process.h"
#include "profile/jvm.h"
#include "util/allocate.h"

static bool is_jvm(pid_t pid)
{
	struct problem ignored = { 0 };
	struct process process;
	const bool is = process_read(&process, pid, &ignored) && maps_file(&process, "libjvm.so");

	process_free(&process);
	return is;
}

/* The jcmd beside that JVM would be a program of its user's. */
static void ask_for_map(pid_t jvm)
{
	char *arguments[] = { "jcmd", format_string("%d", jvm), "Compiler.perfmap", NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (!posix_spawnp(&pid, arguments[0], &actions, NULL, arguments, environ))
		waitpid(pid, NULL, 0);
	posix_spawn_file_actions_destroy(&actions);
	free(arguments[1]);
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
