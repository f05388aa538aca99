// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stacktrace.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "process/machine.h"
#include "process/module.h"
#include "process/process.h"
#include "util/allocate.h"
#include "util/clock.h"

typedef void record_reader(struct process *process, char *record);

static FILE *open_proc(pid_t thread, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	return fopen(path, "re");
}

static bool read_records(struct process *process, const char *name, char separator,
			 record_reader *read_record)
{
	FILE *file = open_proc(process->thread, name);
	char *record = NULL;
	size_t capacity = 0;
	ssize_t length;

	if (!file)
		return false;
	while ((length = getdelim(&record, &capacity, separator, file)) > 0) {
		if (record[length - 1] == separator)
			record[length - 1] = '\0';
		read_record(process, record);
	}
	free(record);
	fclose(file);
	return true;
}

bool is_of_memfd(const struct mapping *mapping)
{
	return !strncmp(mapping->path, "/memfd:", strlen("/memfd:"));
}

bool is_of_file(const struct mapping *mapping)
{
	static const char *const nameless[] = { "/anon_hugepage ", "/dev/zero", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(nameless); i++)
		if (!strncmp(mapping->path, nameless[i], strlen(nameless[i])))
			return false;
	return mapping->path[0] == '/' && !is_of_memfd(mapping);
}

static void copy_mapping(struct mapping *to, const struct mapping *from)
{
	*to = *from;
	to->path = allocated(strdup(from->path));
}

/* MAPPING's path then points into LINE. */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	unsigned int major, minor;
	char permissions[5];
	int path = 0;

	*mapping = (struct mapping){ 0 };
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping->start,
		   &mapping->end, permissions, &mapping->offset, &major, &minor, &mapping->inode, &path) != 7)
		return false;
	mapping->device = makedev(major, minor);
	mapping->path = line + path;
	mapping->is_executable = permissions[2] == 'x';
	mapping->is_shared = permissions[3] == 's';
	return true;
}

bool list_threads(pid_t pid, thread_list *threads)
{
	char *path = format_string("/proc/%d/task", pid);
	DIR *directory = opendir(path);
	const struct dirent *entry;

	free(path);
	if (!directory)
		return false;
	while ((entry = readdir(directory)))
		if (entry->d_name[0] != '.')
			*vector_add(threads) = atoi(entry->d_name);
	closedir(directory);
	return true;
}

/* Return how many mappings the thread has, or -1. */
static int visit_thread(pid_t thread, mapping_visitor *visit, void *context)
{
	FILE *maps = open_proc(thread, "maps");
	struct mapping mapping;
	size_t capacity = 0;
	char *line = NULL;
	int count = 0;

	if (!maps)
		return -1;
	for (; getline(&line, &capacity, maps) > 0; count++) {
		line[strcspn(line, "\n")] = '\0';
		if (parse_mapping(line, &mapping))
			visit(thread, &mapping, context);
	}
	free(line);
	fclose(maps);
	return count;
}

/* A main thread that has left by pthread_exit() has no mappings. */
bool visit_mappings(pid_t pid, mapping_visitor *visit, void *context)
{
	int count = visit_thread(pid, visit, context);
	thread_list threads = { 0 };

	if (count)
		return count > 0;
	list_threads(pid, &threads);
	vector_for_each(thread, &threads)
		if (*thread != pid && visit_thread(*thread, visit, context) > 0)
			break;
	free(threads.items);
	return true;
}

static void add_mapping(pid_t thread, const struct mapping *mapping, void *context)
{
	struct process *process = context;

	process->thread = thread;
	if (is_of_file(mapping))
		copy_mapping(vector_add(&process->files), mapping);

	/* Calls to this page are emulated, so no sample ever lands in it. */
	if (mapping->is_executable && strcmp(mapping->path, "[vsyscall]"))
		copy_mapping(vector_add(&process->mappings), mapping);
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t addr = *(const uint64_t *)key;

	return addr < mapping->start ? -1 : addr >= mapping->end;
}

struct mapping *find_mapping(const struct process *process, uint64_t addr)
{
	return bsearch(&addr, process->mappings.items, process->mappings.count,
		       sizeof(*process->mappings.items), compare_address);
}

const struct mapping *find_file_mapping(const struct process *process, uint64_t addr)
{
	if (!process->files.count)
		return NULL;
	return bsearch(&addr, process->files.items, process->files.count, sizeof(*process->files.items),
		       compare_address);
}

static void read_registration(struct process *process, char *line)
{
	struct mapping *mapping, *last = process->mappings.items + process->mappings.count;
	uint64_t start, end, table, table_end;
	char state[8];

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %" SCNx64 "-%" SCNx64 " %*s %7s", &start, &end, &table,
		   &table_end, state) != 5)
		return;

	for (mapping = find_mapping(process, start); mapping && mapping < last && mapping->start < end; mapping++) {
		if (!strcmp(state, "lent")) {
			mapping->registration = LENT;
			mapping->held_size = 0;
		}
		if (mapping->registration == LENT)
			continue;
		if (mapping->registration != REGISTERED_BAD)
			mapping->registration = strcmp(state, "bad") ? REGISTERED : REGISTERED_BAD;
		mapping->held_size = table == STACKTRACE_HELD_TABLE ? table_end - table : 0;
	}
}

static void ask_module(struct process *process)
{
	process->kernel_has_module = find_module() <= MODULE_BUILT;
	for (uint64_t start = 0, end; find_lent_text(process->thread, &start, &end); start = end) {
		struct mapping *mapping = find_mapping(process, start);

		if (mapping)
			mapping->registration = LENT;
	}
}

/* The last setting wins. */
static void read_variable(struct process *process, char *variable)
{
	static const char prefix[] = "GLIBC_TUNABLES=", name[] = "glibc.rtld.sframe=";
	char *settings = variable + strlen(prefix), *setting, *end;

	if (strncmp(variable, prefix, strlen(prefix)))
		return;
	while ((setting = strsep(&settings, ":")))
		if (!strncmp(setting, name, strlen(name)))
			process->tunable_off = !strtoul(setting + strlen(name), &end, 0) && !*end;
}

static void read_status(struct process *process, char *line)
{
	int mode;

	sscanf(line, "Tgid: %d", &process->group);
	if (sscanf(line, "Seccomp: %d", &mode) == 1)
		process->has_seccomp_filter = mode;
}

static void read_auxiliary_vector(struct process *process)
{
	FILE *file = open_proc(process->thread, "auxv");
	bool has_page_size = false;
	uint64_t entry[2];

	if (!file)
		return;
	while (fread(entry, sizeof(entry), 1, file)) {
		has_page_size |= entry[0] == AT_PAGESZ;
		process->was_offered_call |= entry[0] == AT_STACKTRACE_SETUP;
		if (entry[0] == AT_ENTRY)
			process->entry_point = entry[1];
		if (entry[0] == AT_BASE)
			process->loader_base = entry[1];
	}
	fclose(file);

	/* Every vector has that entry, but a 32-bit one's is not found this way. */
	process->is_32_bit = !has_page_size;
}

/* The time is the 20th field after the program's name, which can hold anything. */
static void read_start_time(struct process *process, char *line)
{
	const char *field = strrchr(line, ')');

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	if (field)
		process->start_time = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
				      strtod(field, NULL) / sysconf(_SC_CLK_TCK);
}

bool process_read(struct process *process, pid_t pid, struct problem *problem)
{
	*process = (struct process){ .pid = pid, .thread = pid, .sysctl_on = kernel_setting("stacktrace_setup", 1) };

	if (!visit_mappings(pid, add_mapping, process))
		return errno == ENOENT ? fail(problem, "no such process") :
					 fail_errno(problem, "cannot read its mappings");
	if (!process->mappings.count)
		return fail(problem, "has no code: it is a kernel thread, or has exited");

	process->kernel_has_call = read_records(process, "sframe", '\n', read_registration);
	if (!process->kernel_has_call)
		ask_module(process);
	read_records(process, "environ", '\0', read_variable);
	read_records(process, "status", '\n', read_status);
	read_records(process, "stat", '\0', read_start_time);
	read_auxiliary_vector(process);
	return true;
}

void process_free(struct process *process)
{
	vector_for_each(mapping, &process->mappings)
		free(mapping->path);
	free(process->mappings.items);
	vector_for_each(mapping, &process->files)
		free(mapping->path);
	free(process->files.items);
}

/* The surest way, but only for the privileged. */
static char *link_to_file(const struct process *process, const struct mapping *mapping)
{
	char *path = format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->thread, mapping->start,
				   mapping->end);

	if (!access(path, R_OK))
		return path;
	free(path);
	return NULL;
}

char *mapped_file(const struct process *process, const struct mapping *mapping)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(mapping->path);
	char *path;

	if (length >= strlen(deleted) && !strcmp(mapping->path + length - strlen(deleted), deleted))
		return NULL;

	path = link_to_file(process, mapping);
	if (path)
		return path;

	path = format_string("/proc/%d/root%s", process->thread, mapping->path);
	if (!access(path, F_OK))
		return path;
	free(path);
	return allocated(strdup(mapping->path));
}

char *mapped_contents(const struct process *process, const struct mapping *mapping)
{
	if (!is_of_file(mapping) && !is_of_memfd(mapping))
		return NULL;
	return mapped_file(process, mapping) ?: link_to_file(process, mapping);
}

bool maps_file(const struct process *process, const char *pattern)
{
	vector_for_each(file, &process->files)
		if (!fnmatch(pattern, strrchr(file->path, '/') + 1, FNM_EXTMATCH))
			return true;
	return false;
}

/* Return the number that FORMAT finds in the process's status, or 0. */
static pid_t number_in_status(pid_t pid, const char *format)
{
	FILE *file = open_proc(pid, "status");
	pid_t found = 0;
	char line[256];

	while (file && fgets(line, sizeof(line), file) && sscanf(line, format, &found) != 1)
		;
	if (file)
		fclose(file);
	return found;
}

bool catches_signal(pid_t pid, int number)
{
	return number_in_status(pid, "SigCgt: %*8x%x") & 1U << (number - 1);
}

bool read_thread_name(pid_t thread, char *name, size_t size)
{
	FILE *file = open_proc(thread, "comm");
	const size_t length = file ? fread(name, 1, size, file) : 0;

	if (file)
		fclose(file);
	if (length)
		name[length - 1] = '\0';
	return length;
}

static void read_innermost_pid(struct process *process, char *line)
{
	if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
		process->pid = atoi(strrchr(line, '\t'));
}

pid_t innermost_pid(pid_t pid)
{
	struct process process = { .pid = pid, .thread = pid };

	read_records(&process, "status", '\n', read_innermost_pid);
	return process.pid;
}

double start_time_of(pid_t pid)
{
	struct process process = { .pid = pid, .thread = pid };

	read_records(&process, "stat", '\0', read_start_time);
	return process.start_time;
}

pid_t process_of_thread(pid_t thread)
{
	return number_in_status(thread, "Tgid: %d");
}

pid_t parent_of(pid_t pid)
{
	return number_in_status(pid, "PPid: %d");
}

bool is_or_descends_from(pid_t pid, pid_t thread)
{
	pid_t ancestor = process_of_thread(thread);

	for (int left = MAX_ANCESTORS; left && pid > 0; left--, pid = parent_of(pid))
		if (pid == ancestor)
			return true;
	return false;
}
