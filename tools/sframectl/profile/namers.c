// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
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

/* For opening the files, and again for reading them.  A download gets more. */
#define NAMER_SECONDS 120
#define DOWNLOAD_SECONDS 1200

#define MOST_EARLY 16

/* A process's start is known only to the tick, and a file's time is as coarse. */
#define TIME_SLACK 1

/*
 * One that is older than the process is an earlier one's, and any user can make one in /tmp.
 * The same can be reached in two ways.
 */
static void read_map_at(struct namer *namer, int directory, char *path)
{
	static struct stat last;
	int found = openat(directory, path, O_PATH | O_NOFOLLOW);
	struct stat status;
	FILE *map;

	if (found < 0 || fstat(found, &status) || !S_ISREG(status.st_mode) ||
	    seconds_of(&status.st_mtim) + TIME_SLACK < namer->object->start_time ||
	    (status.st_uid && status.st_uid != namer->object->user) ||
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

	read_map_at(namer, process->fd, format_string("%sperf-%d.map", process->fd < 0 ? "/tmp/" : "", process->inner_pid));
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

static void await_sites(struct namer *namer, int hold)
{
	struct site site;
	FILE *question;

	(void)!read(hold, &site, 1);
	question = allocated(fdopen(namer->question, "r"));
	rewind(question);
	for (namer->sites.count = 0; fread(&site, sizeof(site), 1, question);)
		*vector_add(&namer->sites) = site;
}

static void drop_all_but(u32 capabilities)
{
	if (!drop_privileges(capabilities))
		_exit(EXIT_TROUBLE);
}

/* What a server sends goes into the user's cache, where nobody else can write. */
static void __attribute__((noreturn)) become_namer(struct namer *namer, int hold, const char *lender_maps)
{
	const struct code_object *object = namer->object;
	FILE *answers = allocated(fdopen(namer->answers, "w"));
	const bool may_download = object->kind != CODE_GENERATED && *(getenv("DEBUGINFOD_URLS") ?: "");
	struct file_of_names file = { 0 };
	kernel_symbols symbols = { 0 };

	alarm(may_download ? DOWNLOAD_SECONDS : NAMER_SECONDS);
	volunteer_for_oom_killer();
	if (object->kind == CODE_KERNEL)
		symbols = read_kallsyms();
	if (!may_download)
		drop_all_but(has_capability(CAP_DAC_READ_SEARCH) ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0);
	if (object->kind == CODE_FILE || object->kind == CODE_VDSO)
		file = open_for_names(object->kind == CODE_FILE ? object->fd : copy_vdso(), object->path);

	alarm(0);
	await_sites(namer, hold);
	alarm(NAMER_SECONDS);
	if (object->kind == CODE_GENERATED)
		read_maps(namer, lender_maps);
	drop_all_but(0);

	if (object->kind == CODE_KERNEL)
		name_kernel_sites(&namer->sites, &symbols);
	if (file.module)
		name_file(&namer->sites, &file, answers);
	else
		answer_from_lists(&namer->sites, object->kind == CODE_KERNEL, answers);
	_exit(fflush(answers) ? EXIT_TROUBLE : EXIT_FINE);
}

static void start_namer(struct namer *namer, const char *lender_maps)
{
	int ends[2];

	namer->question = memfd_create("question", MFD_CLOEXEC);
	namer->answers = memfd_create("answers", MFD_CLOEXEC);
	namer->pid = namer->question < 0 || namer->answers < 0 || pipe2(ends, O_CLOEXEC) ? -1 :
		     fork_helper((const int[]){ STDERR_FILENO, namer->question, namer->answers, namer->object->fd, ends[0] }, 5);
	if (!namer->pid)
		become_namer(namer, ends[0], lender_maps);
	if (namer->pid < 0) {
		error(0, errno, "cannot look for names");
		return;
	}
	close(ends[0]);
	namer->hold = ends[1];
}

void list_namers(struct namers *namers, const struct code_objects *objects)
{
	while (namers->list.count < objects->list.count) {
		struct code_object *object = objects->list.items[namers->list.count];

		*vector_add(&namers->list) = (struct namer){ .object = object };
	}
}

/* A file is open once it has been sampled. */
void start_early_namers(struct namers *namers, const struct code_objects *objects, bool has_kernel)
{
	list_namers(namers, objects);
	for (struct namer *namer = namers->list.items;
	     namers->nr_early < MOST_EARLY && namer < namers->list.items + namers->list.count; namer++) {
		const struct code_object *object = namer->object;

		if (!namer->pid && (object->kind == CODE_KERNEL ? has_kernel : object->kind == CODE_FILE && object->fd >= 0)) {
			start_namer(namer, namers->lender_maps);
			namers->nr_early++;
		}
	}
}

/* Return whether it is at work. */
static bool ask_namer(struct namer *namer, const char *lender_maps)
{
	if (!namer->sites.count || (namer->object->kind == CODE_FILE && namer->object->fd < 0))
		return false;
	if (!namer->pid)
		start_namer(namer, lender_maps);
	if (namer->pid < 0)
		return false;
	write_all(namer->question, namer->sites.items, namer->sites.count * sizeof(*namer->sites.items));
	close(namer->question);
	close(namer->hold);
	return true;
}

/* They need not be sound. */
static void read_answers(const struct namer *namer, answer_taker *take, void *context)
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
		take(namer, site, kind, text, context);
	free(text);
	fclose(answers);
}

/* Return whether it has ended. */
static bool reap_namer(struct namer *namer, bool must_end)
{
	int status;

	if (must_end)
		kill(namer->pid, SIGKILL);
	if (waitpid(namer->pid, &status, must_end ? 0 : WNOHANG) <= 0)
		return false;
	if (status) {
		char *shown = printable(namer->object->path);

		error(0, 0, "%s: not all of its names were read: %s", shown, must_end ? "interrupted" :
		      !WIFSIGNALED(status) ? "its reader has failed" :
		      WTERMSIG(status) == SIGALRM ? "it took too long" : strsignal(WTERMSIG(status)));
		free(shown);
	}
	namer->pid = -1;
	return true;
}

/* Some wait for the disk or for a debuginfod server. */
void run_namers(struct namers *namers, answer_taker *take, void *context)
{
	const size_t most_running = 2 * count_processors();
	VECTOR(struct namer *) running = { 0 };
	const double began = now();
	double progress_due = began + progress_interval();
	bool must_end = false, has_shown_progress = false;
	bool has_reaped = true;		/* So look again at once; an early one may have ended unseen. */

	for (size_t next = 0; (next < namers->list.count && !must_end) || running.count;) {
		for (; next < namers->list.count && running.count < most_running; next++)
			if (ask_namer(&namers->list.items[next], namers->lender_maps))
				*vector_add(&running) = &namers->list.items[next];
		wait_for(namers->signals, -1, has_reaped || !running.count ? 0 : progress_due);
		must_end = is_interrupted(namers->signals, began);
		has_reaped = false;
		for (size_t i = running.count; i--;) {
			if (reap_namer(running.items[i], must_end)) {
				read_answers(running.items[i], take, context);
				running.items[i] = running.items[--running.count];
				has_reaped = true;
			}
		}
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

void end_namers(struct namers *namers)
{
	vector_for_each(namer, &namers->list) {
		if (namer->pid > 0 && !kill(namer->pid, SIGKILL))
			waitpid(namer->pid, NULL, 0);
		free(namer->sites.items);
	}
	free(namers->list.items);
}
