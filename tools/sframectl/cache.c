// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * sframectl cache.
 *
 * Each file of the store is replaced in one step, and none is ever changed.  A
 * table is right for its name whatever the other files say, so a run can be cut
 * short anywhere.
 */
#include <dirent.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "audit.h"
#include "commands.h"
#include "encode.h"
#include "replace.h"
#include "root.h"
#include "sources.h"

static const char *const system_directories[] = {
	"/bin", "/sbin", "/lib", "/lib64", "/opt", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64",
	"/usr/libexec", "/usr/games", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib",
	"/usr/local/lib64", "/usr/local/libexec", "/usr/local/games",
};

typedef VECTOR(char *) path_list;

/* A name in the store, and the build that it is for. */
struct claim {
	char name[sframe_name_size];
	u64 frames_hash;
	bool is_disputed, is_public;
};

static char *root, *directory;

/* From the last run, by path. */
static source_list known;

/* These two are under the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static source_list current;
static void *claims;

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct claim *find_claim(const char *name)
{
	struct claim **found = tfind(name, &claims, by_name);

	return found ? *found : NULL;
}

/* Return false if another build has the same name. */
static bool stake_claim(const struct source *source)
{
	struct claim *claim;
	bool is_alone;

	pthread_mutex_lock(&lock);
	claim = find_claim(source->name);
	if (!claim) {
		claim = allocated(calloc(1, sizeof(*claim)));
		strcpy(claim->name, source->name);
		claim->frames_hash = source->frames_hash;
		allocated(tsearch(claim, &claims, by_name));
	}
	claim->is_disputed |= claim->frames_hash != source->frames_hash;
	claim->is_public |= source->is_public;
	is_alone = !claim->is_disputed;
	pthread_mutex_unlock(&lock);
	return is_alone;
}

static void add_source(struct source source, const struct file *file)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < file->nr_names; i++) {
		source.path = allocated(strdup(file->names[i].path + strlen(root)));
		*vector_add(&current) = source;
	}
	pthread_mutex_unlock(&lock);
}

static bool table_is_intact(const struct source *source)
{
	size_t size;
	char *table = store_read(directory, source->name, &size);
	bool intact = table && hash_bytes(SFRAME_HASH_START, table, size) == source->table_hash;

	free(table);
	return intact;
}

static void report_result(struct report *report, const struct source *source, const char *result,
			  const char *text)
{
	if (text)
		fprintf(report->text, "%s: %s\n", report->name, text);
	json_set_string(report->json, "result", result);
	if (source->kind != NEEDS_NONE) {
		char *path = format_string(SFRAME_STORE_DIRECTORY "/%s", source->name);

		json_set_string(report->json, "table", path);
		free(path);
	}
}

/* A whole system has too many files to name those that need nothing. */
static void report_no_change(struct report *report, const struct source *source, const struct file *file)
{
	const char *text = source->kind == NEEDS_NONE ? "its own table is right" : "its stored table is current";

	report_result(report, source, source->kind == NEEDS_NONE ? "not-needed" : "unchanged",
		      file->is_argument ? text : NULL);
}

static bool is_up_to_date(const struct file *file, struct report *report)
{
	const struct source key = { .path = file->names->path + strlen(root) }, *source = NULL;
	struct stat status;

	if (known.count)
		source = bsearch(&key, known.items, known.count, sizeof(key), by_path);
	if (!source || stat(file->names->path, &status) || stamp_of(&status) != source->stamp ||
	    (source->kind != NEEDS_NONE && (!table_is_intact(source) || !stake_claim(source))))
		return false;
	add_source(*source, file);
	report_no_change(report, source, file);
	return true;
}

static u64 hash_frames(const struct eh_frame *frames)
{
	u64 hash = SFRAME_HASH_START;

	vector_for_each(common, &frames->commons)
		hash = sframe_hash(sframe_hash(hash, common->code_factor), common->data_factor);
	vector_for_each(fde, &frames->fdes)
		hash = hash_bytes(sframe_hash(sframe_hash(hash, fde->start), fde->end), fde->instructions.at,
				  fde->instructions.end - fde->instructions.at);
	return hash;
}

/* A table gives away the shape of the code, so it is no more public than its files. */
static mode_t table_mode(bool is_public)
{
	return is_public ? 0644 : 0600;
}

static bool store_table(struct source *source, const struct object *object, const struct eh_frame *frames,
			const struct audit *own)
{
	struct new_table table;
	bool ok = encode_table(&table, object, frames, own->defect[0] ? NULL : &own->table);

	if (ok) {
		size_t size = table_size(&table);
		u8 *bytes = allocated(malloc(size));

		place_table(&table, source->address, bytes);
		source->table_hash = hash_bytes(SFRAME_HASH_START, bytes, size);
		ok = store_write(directory, source->name, bytes, size, table_mode(source->is_public), object->problem);
		free(bytes);
	}
	free_table(&table);
	return ok;
}

static bool cache_file(const struct file *file, const struct object *object, const struct eh_frame *frames,
		       struct report *report)
{
	struct source source = { .stamp = stamp_of(&object->status), .kind = NEEDS_NONE };
	struct sframe_key key;
	struct audit own;
	bool ok;

	audit_table(&own, object, frames);
	audit_free(&own);
	if (audit_is_clean(&own)) {
		add_source(source, file);
		report_no_change(report, &source, file);
		return true;
	}

	if (!find_segment(object, PT_DYNAMIC))
		return decline(object->problem, "a static program, which only 'sframectl add' can help");
	if (!store_key(&key, object))
		return false;
	sframe_key_name(&key, source.name);
	source.kind = find_segment(object, PT_GNU_SFRAME) ? HAS_POOR_TABLE : LACKS_TABLE;
	source.address = sframe_key_address(&key);
	source.is_public = object->status.st_mode & S_IROTH;
	source.frames_hash = hash_frames(frames);

	/* Both builds stay on the list, so that neither gets a table until one has gone. */
	ok = (stake_claim(&source) ||
	      fail(object->problem, "different code has the same build id, so neither gets a table")) &&
	     store_table(&source, object, frames, &own);
	add_source(source, file);
	if (ok)
		report_result(report, &source, "stored", source.kind == LACKS_TABLE ? "stored a table" :
			      "stored a table to replace its own");
	report->flagged = ok;
	return ok;
}

static bool begins_with(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/' || !strcmp(top, "/"));
}

/* If a directory on the way to PATH is the root, return what follows it. */
static const char *rest_after_root(const char *path)
{
	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		char *start = format_string("%.*s", (int)(end - path), path), *real = realpath(start, NULL);
		bool is_root = real && !strcmp(real, root);

		free(real);
		free(start);
		if (is_root)
			return end;
	}
	return NULL;
}

/* With --root, a path is as that system would see it, unless it already leads there. */
static char *resolve_argument(const char *argument)
{
	char *here = allocated(get_current_dir_name());
	char *absolute = format_string("%s/%s", argument[0] == '/' ? "" : here, argument);
	const char *inside = *root ? rest_after_root(absolute) : absolute;
	char *resolved = inside ? NULL : realpath(absolute, NULL);

	if (!resolved || !begins_with(resolved, root)) {
		free(resolved);
		resolved = resolve_in_root(root, inside ?: argument);
	}
	free(absolute);
	free(here);
	return resolved;
}

static void add_system_directories(path_list *paths)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++) {
		char *path = resolve_in_root(root, system_directories[i]);
		bool wanted = path && !access(path, F_OK);

		vector_for_each(earlier, paths)
			wanted = wanted && strcmp(*earlier, path);
		if (wanted)
			*vector_add(paths) = path;
		else
			free(path);
	}
}

static bool is_under(const char *path, const path_list *paths)
{
	for (char *const *top = paths->items; *top; top++)
		if (begins_with(path, *top))
			return true;
	return false;
}

enum fate { FORGET, KEEP, DO_AGAIN };

static enum fate fate_of(const struct source *source, const char *path)
{
	struct stat status;

	/* A file that cannot be looked at just now has not gone. */
	if (lstat(path, &status))
		return errno == ENOENT || errno == ENOTDIR ? FORGET : KEEP;
	if (!S_ISREG(status.st_mode))
		return FORGET;
	return stamp_of(&status) == source->stamp ? KEEP : DO_AGAIN;
}

/* Decide on the files of earlier runs that the arguments do not cover. */
static void carry_over(const path_list *arguments, path_list *changed)
{
	vector_for_each(source, &known) {
		char *path = resolve_in_root(root, source->path);
		enum fate fate = path && !is_under(path, arguments) ? fate_of(source, path) : FORGET;

		if (fate == KEEP) {
			if (source->kind != NEEDS_NONE)
				stake_claim(source);
			add_source(*source, &(struct file){ &(struct name){ .path = path }, 1, false });
		}
		if (fate == DO_AGAIN)
			*vector_add(changed) = path;
		else
			free(path);
	}
}

static bool write_index(struct problem *problem)
{
	struct sframe_store_index index = { .magic = SFRAME_STORE_MAGIC };

	vector_for_each(source, &current) {
		for (int second = 0; second < 2 && source->kind == HAS_POOR_TABLE; second++) {
			unsigned int bit = sframe_filter_bit(source->address, second);

			index.filter[bit / 8] |= 1 << bit % 8;
		}
	}
	return store_write(directory, SFRAME_STORE_INDEX, &index, sizeof(index), 0644, problem);
}

/* Only what this program could have written, temporary files included. */
static bool is_ours(const char *name)
{
	static const char digits[] = "0123456789abcdef";
	size_t id = strspn(name, digits);

	return (id >= 2 * sframe_shortest_id && name[id] == '-' && strspn(name + id + 1, digits) == 8 &&
		!name[id + 9]) || !strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX));
}

/* Only now is it known whether any copy of the build is public. */
static bool settle_mode(int store_fd, const struct claim *claim, struct problem *problem)
{
	mode_t mode = table_mode(claim->is_public);
	struct stat status;

	return fstatat(store_fd, claim->name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
	       (status.st_mode & ALLPERMS) == mode || !fchmodat(store_fd, claim->name, mode, 0) ||
	       fail_errno(problem, "cannot set the mode of a table");
}

static bool prune(size_t *count, struct problem *problem)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;
	bool ok = entries || fail_errno(problem, "cannot list the store");

	while (entries && (entry = readdir(entries))) {
		const struct claim *claim = find_claim(entry->d_name);

		if (!is_ours(entry->d_name))
			continue;
		if (claim && !claim->is_disputed)
			ok &= settle_mode(dirfd(entries), claim, problem);
		else if (unlinkat(dirfd(entries), entry->d_name, 0))
			ok = fail_errno(problem, "cannot remove a table");
		else
			++*count;
	}
	if (entries)
		closedir(entries);
	return ok;
}

static void complain_of_store(const struct problem *problem)
{
	char *shown = printable(directory);

	error(0, 0, "%s: %s", shown, problem->text);
	free(shown);
}

static bool finish(struct batch *batch, json_object *document)
{
	struct problem problem = { 0 };
	size_t nr_pruned = 0;
	bool ok;

	vector_sort(&current, by_path);
	/* On a full disk, this makes room for the rest. */
	ok = prune(&nr_pruned, &problem);
	ok &= write_index(&problem) && write_sources(&current, directory, &problem);
	if (!ok)
		complain_of_store(&problem);
	json_set_number(document, "pruned", nr_pruned);
	if (nr_pruned && !batch->json)
		printf("%zu tables pruned\n", nr_pruned);
	return ok;
}

static void free_paths(path_list *paths)
{
	vector_for_each(path, paths)
		free(*path);
	free(paths->items);
}

static void update_store(struct batch *batch, char **arguments)
{
	path_list paths = { 0 }, changed = { 0 };
	struct file_list list;

	if (!*arguments)
		add_system_directories(&paths);
	for (; *arguments; arguments++) {
		char *path = **arguments ? resolve_argument(*arguments) : NULL, *shown = printable(*arguments);

		if (path)
			*vector_add(&paths) = path;
		else
			error(0, **arguments ? ELOOP : ENOENT, "%s: cannot open", shown);
		batch->nr_failed += !path;
		free(shown);
	}
	*vector_add(&paths) = NULL;

	read_sources(&known, directory);
	vector_sort(&known, by_path);
	carry_over(&paths, &changed);
	*vector_add(&changed) = NULL;

	find_files(&list, paths.items, changed.items);
	run_batch(batch, &list, "stored");

	free_files(&list);
	free_paths(&changed);
	free_paths(&paths);
	free_sources(&known);
	free_sources(&current);
	tdestroy(claims, free);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct stat status;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->input;
	if (key != OPTION_ROOT)
		return ARGP_ERR_UNKNOWN;

	free(root);
	root = realpath(value, NULL);
	if (!root || stat(root, &status) || !S_ISDIR(status.st_mode))
		argp_error(state, "--root takes a directory that exists");
	else if (!strcmp(root, "/"))
		*root = '\0';
	return 0;
}

int command_cache(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "root", OPTION_ROOT, "DIR", 0, "Work on the system whose root is DIR", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .children = batch_options,
		.args_doc = "[FILE|DIR...]",
		.doc = "Store SFrame tables for programs and libraries, where ld.so finds them, and leave "
		       "the files as they are.  With no argument, cover the whole system.\v"
		       "Tables whose files have gone are removed.  The exit status is 0, or 2 if a file "
		       "could not be given one.",
	};
	struct batch batch = {
		.work = cache_file, .is_done = is_up_to_date, .finish = finish, .needs_no_argument = true,
	};
	struct problem problem = { 0 };
	int first, locked;

	root = allocated(strdup(""));
	argp_parse(&argp, argc, argv, 0, &first, &batch);
	directory = resolve_in_root(root, SFRAME_STORE_DIRECTORY);
	if (!directory)
		error(EXIT_TROUBLE, ELOOP, "cannot find %s", SFRAME_STORE_DIRECTORY);

	locked = store_open(directory, &problem);
	if (locked < 0) {
		complain_of_store(&problem);
	} else {
		update_store(&batch, argv + first);
		close(locked);
	}
	free(directory);
	free(root);
	return locked < 0 || batch.nr_failed ? EXIT_TROUBLE : EXIT_FINE;
}
