// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: both-walks SAMPLES COMMAND...
 * Once COMMAND has printed a line, stop its running threads again and again, and have
 * the kernel walk each stop twice: as a stock kernel does, and our way.  Print how many
 * stops there were, how many frames the stock walks had, and how many of those ours lack.
 */
#include <dirent.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"

#define SWITCH "sched/sched_switch"
#define MOST_MAPPINGS 4096

/* In the C library, which keeps no frame pointers, a stray one can give an address of code or two. */
#define SHORTEST_CHAIN 5

static struct { uint64_t start, end; } text[MOST_MAPPINGS];
static size_t nr_text;
static long stops, frames, lost;

static FILE *open_in_proc(pid_t thread, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	return fopen(path, "re");
}

static void find_text(pid_t process)
{
	FILE *maps = open_in_proc(process, "maps");
	char executable;

	require(maps);
	while (fscanf(maps, "%lx-%lx %*2c%c%*[^\n]", &text[nr_text].start, &text[nr_text].end, &executable) == 3)
		require(executable != 'x' || ++nr_text < MOST_MAPPINGS);
	fclose(maps);
}

static bool is_text(uint64_t address)
{
	for (size_t i = 0; i < nr_text; i++)
		if (address >= text[i].start && address < text[i].end)
			return true;
	return false;
}

static bool is_running(pid_t thread)
{
	FILE *status = open_in_proc(thread, "stat");
	char state = 0;

	if (status) {
		require(fscanf(status, "%*d (%*[^)]) %c", &state) <= 1);
		fclose(status);
	}
	return state == 'R';
}

/* Return the signal that it has stopped for, 0 for our interruption, or -1 if it is gone. */
static int wait_for_stop(pid_t thread)
{
	int status;

	if (waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status))
		return -1;
	return status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
}

/* The thread wakes, and goes back to sleep before it has run an instruction of its own. */
static void walk_again(pid_t thread, const struct walk_source *source, bool ours, struct walk *walk)
{
	unsigned long unused;

	set_sysctl(ours);
	require(!ptrace(PTRACE_INTERRUPT, thread, 0, 0) && !ptrace(PTRACE_CONT, thread, 0, 0));
	/* Any request waits until the thread has left its processor. */
	require(!wait_for_stop(thread) && !ptrace(PTRACE_GETEVENTMSG, thread, 0, &unused));
	require(take_walk(source, walk));
}

static void print_walk(const char *name, const struct walk *walk)
{
	printf("%s:", name);
	for (size_t i = 0; i < walk->depth; i++)
		printf(" %lx", walk->frames[i]);
	printf("\n");
}

/*
 * The stock walk is taken to be right up to its first word that is no address of code.  No
 * stack here is deep, so one that fills perf's room has met a record that points to itself.
 */
static void compare(const struct walk *stock, const struct walk *ours)
{
	size_t depth = stock->depth, right = 0, found = 0;

	while (stock->depth == PERF_MAX_STACK_DEPTH && depth > 1 && stock->frames[depth - 1] == stock->frames[depth - 2])
		depth--;
	while (right < depth && is_text(stock->frames[right]))
		right++;
	if (right < SHORTEST_CHAIN)
		right = 1;
	for (size_t i = 0; i < ours->depth && found < right; i++)
		found += ours->frames[i] == stock->frames[found];

	stops++;
	frames += right;
	lost += right - found;
	if (found < right) {
		print_walk("stock", stock);
		print_walk("ours", ours);
	}
}

static void sample(pid_t thread)
{
	static struct walk stock, ours;
	int signal;

	if (ptrace(PTRACE_SEIZE, thread, 0, 0) || ptrace(PTRACE_INTERRUPT, thread, 0, 0))
		return;
	signal = wait_for_stop(thread);
	if (!signal) {
		struct walk_source source = open_bare_walks(thread, SWITCH, false);

		walk_again(thread, &source, false, &stock);
		walk_again(thread, &source, true, &ours);
		close_walks(&source);
		compare(&stock, &ours);
	}
	require(signal < 0 || !ptrace(PTRACE_DETACH, thread, 0, (void *)(long)signal));
}

static pid_t start(char **command)
{
	int output[2];
	pid_t child;
	char first;

	require(!pipe(output));
	child = fork();
	if (!child) {
		dup2(output[1], STDOUT_FILENO);
		execvp(command[0], command);
		_exit(127);
	}
	close(output[1]);
	require(read(output[0], &first, 1) == 1);
	return child;
}

int main(int argc, char **argv)
{
	char path[64];
	pid_t child;

	require(argc > 2);
	child = start(argv + 2);
	find_text(child);
	snprintf(path, sizeof(path), "/proc/%d/task", child);

	/* Turning a tracepoint on and off takes long, so keep it on. */
	open_bare_walks(0, SWITCH, false);
	while (stops < atol(argv[1])) {
		DIR *threads = opendir(path);

		require(threads && !waitpid(child, NULL, WNOHANG));
		for (struct dirent *entry; (entry = readdir(threads));)
			if (is_running(atoi(entry->d_name)))
				sample(atoi(entry->d_name));
		closedir(threads);
		usleep(3000);
	}
	kill(child, SIGKILL);
	printf("%ld stops, %ld frames, %ld lost\n", stops, frames, lost);
	return 0;
}
