// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/diagnosis.h"
#include "commands/verdict.h"
#include "process/machine.h"
#include "profile/user-store.h"
#include "table/table.h"
#include "util/printable.h"

/* A smaller share that is cut or nameless is not worth another recording. */
#define NOTABLE_PERCENTAGE 1.0

#define DEEP_STACK 1024

#define BRIEF_THREADS "many threads or processes were too brief to be sampled"
#define CURE_FOR_BRIEF_THREADS "sframectl record -a"

/*
 * Except under --all, each thread has a timer of its own, so what it runs after its last
 * sample is lost: half a period on average.  Say whether that makes a tenth of the profile.
 */
static bool misses_brief_threads(const struct session *session)
{
	const struct recording *recording = session->recording;

	return !session->is_of_all && !recording->is_of_waits && recording->nr_new_threads / 2 > 10 + recording->nr_samples / 10;
}

static void advise_on_cuts(const struct profile *profile, const struct session *session, struct diagnosis *found)
{
	const struct quality *quality = &profile->quality;
	const u64 nr_cut = quality->total - quality->nr_complete;
	const unsigned int depth = profile->recording->max_stack;

	if (2 * quality->nr_too_deep > nr_cut)
		advise_command(found, "for deeper stacks, run as root", "sysctl kernel.perf_event_max_stack=%u",
			       max(4 * depth, (unsigned int)DEEP_STACK));
	else if (session->user_store && store_tables_of_files(session->user_store, &profile->recording->objects))
		advise(found, "the files that were loaded later have tables now; record again for more complete stacks");
	else if (!session->lender.is_lending && geteuid())
		advise_command(found, "for more complete stacks, have tables lent while you record", "sudo sframectl lend");
	else if (!session->lender.is_lending)
		advise_command(found, "to see what this machine lacks for complete stacks, run", "sframectl status");
	else if (!kill(quality->most_cut->pid, 0))
		advise_command(found, "to see why stacks are cut, run", "sframectl status %d", quality->most_cut->pid);
	else
		advise_command(found, "to see why stacks are cut, run this while the program runs", "sframectl status PID");
}

/* Only the file can tell whether a program begins in it. */
static bool is_unread(const struct code_object *object)
{
	return object && object->kind == CODE_FILE && object->fd < 0;
}

static void advise_on_names(const struct profile *profile, struct diagnosis *found)
{
	const struct code_object *object = profile->quality.most_nameless;

	if (object->kind == CODE_KERNEL)
		advise_command(found, "for the kernel's names, run as root", "sysctl kernel.kptr_restrict=%d", !geteuid());
	else if (object->kind == CODE_GENERATED)
		advise_command(found, "generated code has names only if its runtime writes a perf map; for how to ask, see",
			       "man sframectl");
	else if (is_unread(object))
		advise(found, "it had changed or gone, or was not ours to read; stacks that begin in it count as cut");
	else if (object->build_id && *object->build_id && !*(getenv("DEBUGINFOD_URLS") ?: ""))
		advise_command(found, "to fetch the names of packaged code, first run",
			       "export DEBUGINFOD_URLS=https://debuginfod.elfutils.org/");
	else
		advise(found, "install its debug file, or use a build that is not stripped");
}

void give_verdict(const struct profile *profile, const struct session *session, const char *path)
{
	const struct recording *recording = profile->recording;
	const struct quality *quality = &profile->quality;
	const double complete = percentage_of(quality->nr_complete, quality->total);
	const double named = percentage_of(quality->nr_named, quality->nr_frames);
	const bool lacks_names = named < 100 - NOTABLE_PERCENTAGE;
	struct diagnosis found = { 0 };
	char *shown = printable(path);

	if (recording->nr_lost)
		error(0, 0, "%" PRIu64 " events were lost, as they came faster than perf could take them", recording->nr_lost);
	error(0, 0, "wrote %s: %" PRIu64 " samples; %.2f%% of the stacks are complete, and %.2f%% of the frames have names",
	      shown, recording->nr_samples, shown_percentage(complete), shown_percentage(named));
	free(shown);

	/* A cut stack misleads, where a nameless frame only tells less. */
	if (misses_brief_threads(session)) {
		advise_command(&found, BRIEF_THREADS "; to see those too, run", CURE_FOR_BRIEF_THREADS);
	} else if (complete < 100 - NOTABLE_PERCENTAGE && (complete < named || complete < 100 - 10 * NOTABLE_PERCENTAGE) &&
		   !(lacks_names && is_unread(quality->most_nameless))) {
		advise_on_cuts(profile, session, &found);
	} else if (lacks_names && !quality->most_nameless) {
		advise(&found, "most frames without a name are of interpreted functions that were gone before their names were read");
	} else if (lacks_names) {
		shown = printable(quality->most_nameless->path);
		error(0, 0, "most frames without a name are in %s", shown);
		free(shown);
		advise_on_names(profile, &found);
	}
	if (found.advice)
		error(0, 0, "%s%s%s", found.advice, *found.command ? ": " : "", found.command);
}

bool fail_for_no_samples(const struct session *session, struct problem *problem)
{
	const struct recording *recording = session->recording;
	const double seconds = recording->duration / 1e9;

	if (recording->held)
		return fail(problem, "no samples: the command has not run");
	if (recording->is_of_waits)
		return fail(problem, "no samples: no thread began to wait in those %.2f s; each either ran or slept throughout",
			    seconds);
	if (misses_brief_threads(session))
		return fail(problem, "no samples: " BRIEF_THREADS "; '" CURE_FOR_BRIEF_THREADS "' sees those");
	if (seconds * session->frequency < 100)
		return fail(problem, "no samples: it ended after %.3f s, which is too soon at %u samples a second; see --frequency",
			    seconds, session->frequency);
	return fail(problem, "no samples: nothing ran%s in those %.2f s; --off-cpu shows where a process waits",
		    session->sees_kernel ? "" : " outside the kernel", seconds);
}
