// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "commands/diagnose.h"
#include "commands/kernel.h"
#include "commands/machine.h"
#include "process/lenders.h"
#include "process/loader.h"
#include "process/machine.h"
#include "process/module.h"
#include "store/currency.h"

/* The kernel's default depth, and the rate that perf record asks for. */
#define USUAL_MAX_STACK 127
#define USUAL_SAMPLE_RATE 4000

#define START_LENDER "systemctl enable --now sframectl-lend"

struct machine {
	const struct process *self;
	bool has_our_loader;
	pid_t lender;		/* One that covers every process. */
};

enum state { OK, MISSING, OPTIONAL, UNKNOWN };

static const char *const state_names[] = { "ok", "missing", "optional", "unknown" };

/* Each says how its part stands, and gives advice only if that is missing. */
typedef enum state check(const struct machine *machine, struct diagnosis *found);

static enum state check_kernel(const struct machine *machine, struct diagnosis *found)
{
	if (diagnose_kernel(machine->self, found))
		return MISSING;
	if (machine->self->kernel_has_call)
		diagnose(found, NULL, "this kernel has stacktrace_setup");
	else
		diagnose(found, NULL, "this kernel has the module " MODULE_NAME ", which %s",
			 find_module() == MODULE_LOADED ? "is loaded" : "'sframectl lend' will load");
	return OK;
}

static enum state check_sysctl(const struct machine *machine, struct diagnosis *found)
{
	if (!machine->self->kernel_has_call && find_module() != MODULE_LOADED) {
		diagnose(found, NULL, "only the patched kernel and the loaded module have kernel.stacktrace_setup");
		return machine->self->kernel_has_module ? OPTIONAL : UNKNOWN;
	}
	if (diagnose_sysctl(machine->self, found))
		return MISSING;
	diagnose(found, NULL, "kernel.stacktrace_setup is 1");
	return OK;
}

/* FOUND says what is lacking, and how to mend it. */
static enum state missing_unless_lent(const struct machine *machine, struct diagnosis *found)
{
	size_t length = strlen(found->why);

	if (!machine->lender)
		return MISSING;
	snprintf(found->why + length, sizeof(found->why) - length, ", but the lender makes up for that");
	advise(found, NULL);
	return OPTIONAL;
}

static enum state check_glibc(const struct machine *machine, struct diagnosis *found)
{
	if (!machine->self->kernel_has_call) {
		diagnose(found, NULL, "only the patched kernel takes tables from the loader");
		return OPTIONAL;
	}
	if (!machine->has_our_loader) {
		diagnose(found, "loader", "this glibc does not register tables");
		advise_command(found, "install the patched libc6, again if an upgrade has replaced it; "
			       "or lend tables instead", START_LENDER);
	} else if (machine->self->tunable_off) {
		diagnose(found, "tunable", "GLIBC_TUNABLES has glibc.rtld.sframe=0");
		advise_command(found, "start programs without that tunable", "unset GLIBC_TUNABLES");
	} else {
		diagnose(found, NULL, "the loader registers tables");
		return OK;
	}
	return missing_unless_lent(machine, found);
}

static enum state check_store(const struct machine *machine, struct diagnosis *found)
{
	struct problem problem = { 0 };
	struct currency currency;

	if (!machine->has_our_loader || !machine->self->kernel_has_call) {
		diagnose(found, NULL, "only the patched glibc reads the store, on the patched kernel");
		return OPTIONAL;
	}
	if (!store_exists()) {
		diagnose(found, "no-store", "there is no store");
	} else if (!find_currency(&currency, &problem)) {
		diagnose(found, NULL, "there is a store; whether it is current is unknown: %s", problem.text);
		return UNKNOWN;
	} else if (currency.nr_unseen) {
		diagnose(found, "stale-store", "%zu programs and libraries are new to the store, or have changed",
			 currency.nr_unseen);
	} else {
		diagnose(found, NULL, "the store is current, with tables for %zu files", currency.nr_served);
		return OK;
	}
	advise_command(found, "as root, store tables for all that is installed", "sframectl cache");
	return missing_unless_lent(machine, found);
}

static enum state check_lender(const struct machine *machine, struct diagnosis *found)
{
	pid_t lender = machine->lender ?: find_lender(ANY_PROCESS);

	if (lender)
		diagnose(found, NULL, "process %d is lending tables%s", lender,
			 machine->lender ? "" : ", but only for some processes");
	else if (!machine->self->kernel_has_call)
		diagnose(found, NULL, "none is running; with the module, each tracer has to run under 'sframectl lend', "
			 "or beside the service sframectl-lend");
	else if (kernel_setting("stacktrace_setup_lent_kb", -1) < 0)
		diagnose(found, NULL, "this kernel cannot borrow tables; that takes CONFIG_SFRAME_LENDING");
	else
		diagnose(found, NULL, "none is running; containers, static programs and processes that are older "
			 "than the store need 'sframectl lend'");
	return machine->lender ? OK : OPTIONAL;
}

static enum state check_perf_access(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long level = kernel_setting("perf_event_paranoid", LONG_MAX);

	if (level == LONG_MAX) {
		diagnose(found, "no-perf", "this kernel has no perf events");
		advise(found, "boot a kernel with CONFIG_PERF_EVENTS");
	} else if (level < 2) {
		diagnose(found, NULL, "kernel.perf_event_paranoid is %ld, so users can profile", level);
	} else if (level == 2) {
		diagnose(found, NULL, "kernel.perf_event_paranoid is 2, so users other than root have to "
			 "give 'perf record -g' the option --user-callchains");
	} else {
		diagnose(found, "paranoid", "kernel.perf_event_paranoid is %ld, so on Debian only root can profile", level);
		if (geteuid())
			advise_command(found, "as root, let users profile their own programs",
				       "sysctl kernel.perf_event_paranoid=2");
	}
	return found->advice ? MISSING : OK;
}

static enum state check_perf_depth(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long depth = kernel_setting("perf_event_max_stack", USUAL_MAX_STACK);

	diagnose(found, "max-stack", "kernel.perf_event_max_stack cuts stacks after %ld frames", depth);
	if (depth >= USUAL_MAX_STACK)
		return OK;
	advise_command(found, "as root, raise it", "sysctl kernel.perf_event_max_stack=%d", USUAL_MAX_STACK);
	return MISSING;
}

static enum state check_perf_rate(const struct machine *machine __attribute__((unused)), struct diagnosis *found)
{
	long rate = kernel_setting("perf_event_max_sample_rate", USUAL_SAMPLE_RATE);

	diagnose(found, "sample-rate", "kernel.perf_event_max_sample_rate allows %ld samples a second", rate);
	if (rate >= USUAL_SAMPLE_RATE)
		return OK;
	advise_command(found, "as root, raise it; the kernel lowers it when samples are slow",
		       "sysctl kernel.perf_event_max_sample_rate=%d", USUAL_SAMPLE_RATE);
	return MISSING;
}

static const struct {
	const char *name;
	check *run;
} checks[] = {
	{ "kernel", check_kernel }, { "sysctl", check_sysctl }, { "glibc", check_glibc },
	{ "store", check_store }, { "lender", check_lender }, { "perf-access", check_perf_access },
	{ "perf-depth", check_perf_depth }, { "perf-rate", check_perf_rate },
};

struct result {
	enum state state;
	struct diagnosis found;
};

static void print_checks(const struct result *results, bool to_do)
{
	printf("this machine is %sset up for complete stacks\n", to_do ? "not yet " : "");
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		printf("%-12s %-8s %s\n", checks[i].name, state_names[results[i].state], results[i].found.why);
		print_advice(&results[i].found);
	}
}

static void add_checks(const struct result *results, json_object *records)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		json_object *record = json_append(records, json_record());

		json_set_string(record, "name", checks[i].name);
		json_set(record, "ok", json_object_new_boolean(results[i].state != MISSING));
		json_set_string(record, "state", state_names[results[i].state]);
		if (results[i].state == MISSING)
			add_diagnosis(&results[i].found, record);
		else
			json_set_string(record, "why", results[i].found.why);
	}
}

static void add_lender(pid_t lender, json_object *document)
{
	struct lender_figures figures = { 0 };

	if (lender && read_lender_figures(lender, &figures)) {
		json_object *record = json_set(document, "lender", json_record()), *failures;

		json_set_number(record, "pid", lender);
		json_set_number(record, "tables", figures.nr_tables);
		json_set_number(record, "pages", figures.nr_pages);
		json_set_number(record, "kernel_bytes", figures.table_bytes);
		json_set_number(record, "resident_bytes", figures.resident_bytes);
		json_set_number(record, "failure_count", figures.nr_failures);
		failures = json_add_array(record, "failures");
		vector_for_each(failure, &figures.failures)
			json_append(failures, allocated(json_object_new_string(*failure)));
	}
	free_paths(&figures.failures);
}

bool report_machine(const struct process *self, json_object *document)
{
	const struct machine machine = { self, find_loader_kind(self) == LOADER_OURS, find_lender(EVERY_PROCESS) };
	struct result results[ARRAY_SIZE(checks)];
	bool to_do = false;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		results[i].state = checks[i].run(&machine, &results[i].found);
		to_do |= results[i].state == MISSING;
	}
	if (document) {
		add_checks(results, json_add_array(document, "checks"));
		add_lender(machine.lender ?: find_lender(ANY_PROCESS), document);
	} else {
		print_checks(results, to_do);
	}
	return to_do;
}
