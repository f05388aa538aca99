// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/sandbox.h"
#include "naming/file.h"
#include "naming/lists.h"
#include "process/machine.h"
#include "profile/namers.h"
#include "util/allocate.h"
#include "util/clock.h"
#include "util/printable.h"
#include "util/progress.h"
#include "util/replace.h"

#define NAMER_SECONDS 120

/* A process's start is known only to the tick, and a file's time is as coarse. */
#define TIME_SLACK 1

/* One that is older than the process is an earlier one's, and the same can be reached in two ways. */
static void read_map_at(struct namer *namer, int directory, char *path)
{
	static struct stat last;
	int found = openat(directory, path, O_PATH | O_NOFOLLOW);
	struct stat status;
	FILE *map;

	if (found < 0 || fstat(found, &status) || !S_ISREG(status.st_mode) ||
	    seconds_of(&status.st_mtim) + TIME_SLACK < namer->object->start_time ||
	    (status.st_dev == last.st_dev && status.st_ino == last.st_ino))
		return;
	last = status;
	map = fdopen(reopen(found, O_RDONLY | O_NONBLOCK), "r");
	if (map)
		read_perf_map(&namer->sites, map);
}

static void read_maps(struct namer *namer, const char *lender_maps)
{
	const struct code_object *process = namer->object;

	read_map_at(namer, process->fd, format_string("perf-%d.map", process->inner_pid));
	read_map_at(namer, AT_FDCWD, format_string("/tmp/perf-%d.map", process->pid));
	if (lender_maps)
		read_map_at(namer, AT_FDCWD, format_string("%s/perf-%d.map", lender_maps, process->pid));
}

/* The image ends with its section headers. */
static int copy_vdso(void)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", 0);

	return image && write_all(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) ? fd : -1;
}

static void __attribute__((noreturn)) become_namer(struct namer *namer, const char *lender_maps)
{
	const struct code_object *object = namer->object;
	FILE *answers = allocated(fdopen(namer->answers, "w")), *kallsyms;

	setrlimit(RLIMIT_CPU, &(struct rlimit){ NAMER_SECONDS, NAMER_SECONDS });
	volunteer_for_oom_killer();
	if (object->kind == CODE_FILE || object->kind == CODE_VDSO) {
		name_file(&namer->sites, object->kind == CODE_FILE ? object->fd : copy_vdso(), object->path, answers);
	} else {
		if (object->kind == CODE_GENERATED)
			read_maps(namer, lender_maps);
		else if ((kallsyms = fopen("/proc/kallsyms", "r")))
			read_kallsyms(&namer->sites, kallsyms);
		if (drop_privileges())
			answer_from_lists(&namer->sites, object->kind == CODE_KERNEL, answers);
	}
	_exit(fflush(answers) ? EXIT_TROUBLE : EXIT_FINE);
}

static bool start_namer(struct namer *namer, const char *lender_maps)
{
	if (!namer->sites.count || (namer->object->kind == CODE_FILE && namer->object->fd < 0))
		return false;
	namer->answers = memfd_create("answers", MFD_CLOEXEC);
	namer->pid = namer->answers < 0 ? -1 :
		     fork_helper((const int[]){ STDERR_FILENO, namer->answers, namer->object->fd }, 3);
	if (!namer->pid)
		become_namer(namer, lender_maps);
	if (namer->pid < 0)
		error(0, errno, "cannot look for names");
	return namer->pid > 0;
}

/* They need not be sound. */
static void read_answers(const struct namers *namers, const struct namer *namer)
{
	FILE *answers = allocated(fdopen(namer->answers, "r"));
	char *text = NULL;
	size_t capacity = 0;
	ssize_t size;
	u32 site;
	u8 kind;

	rewind(answers);
	while (fread(&site, sizeof(site), 1, answers) && fread(&kind, sizeof(kind), 1, answers) &&
	       (size = getdelim(&text, &capacity, '\0', answers)) > 0 && !text[size - 1] && site < namer->sites.count)
		namers->take_answer(namer, site, kind, text, namers->context);
	free(text);
	fclose(answers);
}

/* Return whether it has ended. */
static bool reap_namer(const struct namers *namers, struct namer *namer, bool must_end)
{
	int status;

	if (must_end)
		kill(namer->pid, SIGKILL);
	if (waitpid(namer->pid, &status, must_end ? 0 : WNOHANG) <= 0)
		return false;
	if (status) {
		char *shown = printable(namer->object->path);

		error(0, 0, "%s: not all of its names were read: %s", shown, must_end ? "interrupted" :
		      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "out of memory");
		free(shown);
	}
	read_answers(namers, namer);
	return true;
}

static bool was_interrupted(int signals, double until)
{
	struct signalfd_siginfo info;
	bool was = false;

	poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, max(until - now(), 0.0) * 1000 + 1);
	while (read(signals, &info, sizeof(info)) > 0)
		was |= info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE;
	return was;
}

/* Some wait for the disk or for a debuginfod server. */
void run_namers(struct namers *namers)
{
	const size_t most_running = 2 * count_processors();
	VECTOR(struct namer *) running = { 0 };
	double progress_due = now() + progress_interval();
	bool must_end = false, has_shown_progress = false;

	for (size_t next = 0; (next < namers->list.count && !must_end) || running.count;) {
		for (; next < namers->list.count && running.count < most_running; next++)
			if (start_namer(&namers->list.items[next], namers->lender_maps))
				*vector_add(&running) = &namers->list.items[next];
		must_end = running.count && was_interrupted(namers->signals, progress_due);
		for (size_t i = running.count; i--;)
			if (reap_namer(namers, running.items[i], must_end))
				running.items[i] = running.items[--running.count];
		if (now() >= progress_due) {
			show_progress(next - running.count, namers->list.count);
			has_shown_progress = true;
			progress_due = now() + progress_interval();
		}
	}
	if (has_shown_progress)
		clear_progress();
	free(running.items);
}
