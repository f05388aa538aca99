// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "commands/batch.h"
#include "elf/intact.h"
#include "process/machine.h"
#include "util/allocate.h"
#include "util/printable.h"
#include "util/progress.h"

struct result {
	bool ready, failed, flagged, passed_over;
	char *text;		/* For standard error, if it failed. */
	json_object *json;
};

struct run {
	struct batch *batch;
	const struct file_list *list;
	struct result *results;

	/* These, and each result's READY, are under the lock. */
	pthread_mutex_t lock;
	pthread_cond_t progress;
	size_t nr_started, nr_finished;
};

static bool read_info(const struct batch *batch, struct unwind_info *info, const struct object *object)
{
	return unwind_info_read(info, object) ||
	       (object->problem->not_for_us && batch->table_is_enough &&
		find_segment(object, PT_GNU_SFRAME));
}

static bool open_and_work(struct batch *batch, const struct file *file, struct report *report,
			  struct problem *problem)
{
	struct unwind_info info = { 0 };
	struct object object = { .fd = -1, .problem = problem };
	bool is_open, has_info, ok = false;

	if (!file->names->error && batch->is_done && batch->is_done(file, report))
		return true;

	errno = file->names->error;
	is_open = errno ? fail_errno(problem, "cannot open") : object_open(&object, file->names->path, problem);
	has_info = is_open && read_info(batch, &info, &object);
	if (object_is_intact(&object) && has_info)
		ok = batch->work(file, &info, report);
	else if (batch->not_read)
		batch->not_read(file, &object, is_open, report);

	/* What the work has written, it has checked.  It may then have replaced the file, but not changed it. */
	ok &= !has_info || object_is_intact(&object);
	if (ok && info.nr_unread) {
		fprintf(report->text, "%s: left out %zu of the functions in .eh_frame, for a CIE of an unknown kind\n",
			report->name, info.nr_unread);
		json_set_number(report->json, "unread_functions", info.nr_unread);
	}
	unwind_info_free(&info);
	object_close(&object);
	return ok;
}

static void process(struct batch *batch, const struct file *file, struct result *result)
{
	char *name = printable(file->names->path);
	struct problem problem = { 0 };
	struct report report;
	size_t size;

	report = (struct report){ .name = name, .json = json_record(),
				  .text = allocated(open_memstream(&result->text, &size)) };
	json_set_string(report.json, "file", name);

	if (!open_and_work(batch, file, &report, &problem)) {
		report.passed_over |= problem.not_for_us && !file->is_argument;
		result->failed = !report.passed_over;
		fprintf(report.text, "%s: %s", name, problem.text);
		json_set_string(report.json, "result", "error");
		json_set_string(report.json, "error", problem.text);
	}
	fclose(report.text);
	result->flagged = report.flagged;
	result->passed_over = report.passed_over;
	result->json = report.json;
	free(name);
}

static void *worker(void *data)
{
	struct run *run = data;

	pthread_mutex_lock(&run->lock);
	while (run->nr_started < run->list->files.count) {
		size_t i = run->nr_started++;

		pthread_mutex_unlock(&run->lock);
		process(run->batch, &run->list->files.items[i], &run->results[i]);
		pthread_mutex_lock(&run->lock);
		run->results[i].ready = true;
		run->nr_finished++;
		pthread_cond_signal(&run->progress);
	}
	pthread_mutex_unlock(&run->lock);
	return NULL;
}

/* Wait for a result.  Whenever *DUE passes, say how far the run has come. */
static void await(struct run *run, const struct result *result, struct timespec *due)
{
	bool shown = false;

	pthread_mutex_lock(&run->lock);
	while (!result->ready) {
		if (due->tv_sec && !pthread_cond_clockwait(&run->progress, &run->lock, CLOCK_MONOTONIC, due))
			continue;
		if (due->tv_sec) {
			show_progress(run->nr_finished, run->list->files.count);
			shown = true;
		}
		clock_gettime(CLOCK_MONOTONIC, due);
		due->tv_sec += progress_interval();
	}
	pthread_mutex_unlock(&run->lock);
	if (shown)
		clear_progress();
}

static void deliver(struct batch *batch, struct result *result, json_object *records)
{
	if (result->failed)
		error(0, 0, "%s", result->text);
	else if (!result->passed_over && !batch->json)
		fputs(result->text, stdout);

	if (batch->json && !result->passed_over)
		json_append(records, result->json);
	else
		json_object_put(result->json);
	free(result->text);

	batch->nr_failed += result->failed;
	batch->nr_passed_over += result->passed_over;
	batch->nr_done += (!result->failed || batch->total_has_errors) && !result->passed_over;
	batch->nr_flagged += !result->failed && result->flagged;
}

void run_batch(struct batch *batch, const struct file_list *list, const char *flagged)
{
	size_t count = list->files.count, wanted = MIN(batch->nr_threads ?: count_processors(), count), nr_threads = 0;
	pthread_t *threads = allocated(calloc(wanted + 1, sizeof(*threads)));
	struct run run = {
		.batch = batch, .list = list,
		.results = allocated(calloc(count + 1, sizeof(*run.results))),
		.lock = PTHREAD_MUTEX_INITIALIZER, .progress = PTHREAD_COND_INITIALIZER,
	};
	json_object *document = json_record(), *records = json_add_array(document, "files");
	struct timespec due = { 0 };

	while (nr_threads < wanted && !pthread_create(&threads[nr_threads], NULL, worker, &run))
		nr_threads++;
	if (!nr_threads)
		worker(&run);
	for (size_t i = 0; i < count; i++) {
		await(&run, &run.results[i], &due);
		deliver(batch, &run.results[i], records);
	}
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);

	if (batch->finish && !batch->finish(batch, document))
		batch->nr_failed++;
	json_set_number(document, "passed_over", batch->nr_passed_over);
	if (batch->json)
		json_print(document);
	else if (list->has_directory)
		printf("%zu of %zu files %s; %zu errors; %zu other files passed over\n", batch->nr_flagged,
		       batch->nr_done, flagged, batch->nr_failed, batch->nr_passed_over);
	json_object_put(document);
	free(run.results);
	free(threads);
}
