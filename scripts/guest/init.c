// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The guest's first process: make the system, run one command, and report.
 *
 * The kernel has mounted the host's root read-only, unless the variable
 * "host_options" says how to do that from an initramfs.  The 9p shares "glibc"
 * (optional) and "here" are our C library and the caller's directory.  If the
 * variable "layers" is set, its directories make the root instead, with "source"
 * and "build" at their usual paths.  Any error ends this process, so the kernel
 * panics and no status is ever sent.
 */
#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <pthread.h>
#include <pty.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"

#define P9_OPTIONS "trans=virtio,version=9p2000.L,msize=512000"

/* Any root has this directory, and nothing in it is needed yet. */
#define STAGE "/proc"

struct command {
	char *arguments;	/* An argz vector. */
	size_t arguments_size;
	bool wants_terminal;
	struct winsize terminal_size;
	char *directory;
};

struct output {
	enum message_type type;
	int fd;
	pthread_t thread;
};

static int channel;
static int input_fd;

static void make_directories(const char *path)
{
	char *copy = strdupa(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0755);
	}
	mkdir(copy, 0755);
}

static void mount_or_die(const char *source, const char *target, const char *type,
			 const char *options)
{
	make_directories(target);
	if (mount(source, target, type, 0, options))
		err(1, "mounting %s on %s", source, target);
}

static void bind_or_die(const char *directory, const char *target)
{
	make_directories(target);
	if (mount(directory, target, NULL, MS_BIND, NULL))
		err(1, "%s", directory);
}

static void keep_visible(const char *directory)
{
	char target[PATH_MAX];

	if (!directory)
		return;
	snprintf(target, sizeof(target), STAGE "/root%s", directory);
	bind_or_die(directory, target);
}

static void switch_root(const char *directory)
{
	if (chdir(directory) || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		err(1, "entering %s", directory);
}

static void enter_host_root(const char *options)
{
	glob_t modules = { 0 };

	glob("/modules/*", 0, NULL, &modules);
	for (size_t i = 0; i < modules.gl_pathc; i++)
		if (syscall(SYS_finit_module, open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC), "", 0))
			err(1, "%s", modules.gl_pathv[i]);
	globfree(&modules);
	mount_or_die("root", "/host", "9p", options);
	switch_root("/host");
}

static void enter_writable_root(bool our_glibc)
{
	char options[PATH_MAX];

	mount_or_die("tmpfs", STAGE, "tmpfs", "mode=755");
	make_directories(STAGE "/upper");
	make_directories(STAGE "/work");
	if (our_glibc)
		mount_or_die("glibc", STAGE "/glibc", "9p", P9_OPTIONS ",cache=loose");
	else
		make_directories(STAGE "/glibc");
	snprintf(options, sizeof(options),
		 "lowerdir=" STAGE "/glibc:%s,upperdir=" STAGE "/upper,workdir=" STAGE "/work",
		 getenv("layers") ?: "/");
	mount_or_die("overlay", STAGE "/root", "overlay", options);
	keep_visible(getenv("source"));
	keep_visible(getenv("build"));
	switch_root(STAGE "/root");
}

static void mount_system(void)
{
	mount_or_die("proc", "/proc", "proc", NULL);
	mount_or_die("sysfs", "/sys", "sysfs", NULL);
	mount_or_die("tracefs", "/sys/kernel/tracing", "tracefs", NULL);
	mount_or_die("cgroup2", "/sys/fs/cgroup", "cgroup2", NULL);
	if (!access("/sys/kernel/debug", F_OK))
		mount_or_die("debugfs", "/sys/kernel/debug", "debugfs", NULL);
	mount_or_die("devtmpfs", "/dev", "devtmpfs", NULL);
	mount_or_die("devpts", "/dev/pts", "devpts", NULL);
	mount_or_die("tmpfs", "/dev/shm", "tmpfs", NULL);

	if (symlink("/proc/self/fd", "/dev/fd") || symlink("fd/0", "/dev/stdin") ||
	    symlink("fd/1", "/dev/stdout") || symlink("fd/2", "/dev/stderr"))
		err(1, "making links in /dev");
}

static void mount_modules(const char *directory)
{
	if (directory && !access(directory, F_OK))
		bind_or_die(directory, "/lib/modules");
}

/* Not every guest has a clock that knows the date. */
static void set_clock(const char *seconds)
{
	if (seconds && time(NULL) < atol(seconds) &&
	    clock_settime(CLOCK_REALTIME, &(struct timespec){ .tv_sec = atol(seconds) }))
		err(1, "setting the clock");
}

/* The kernel gives it its address when it comes up. */
static void start_loopback(void)
{
	struct ifreq interface = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &interface))
		err(1, "starting the loopback interface");
	close(fd);
}

/* The port appears, and then connects, a little after the driver starts. */
static void open_channel(void)
{
	glob_t ports;

	while (glob("/dev/vport*", 0, NULL, &ports))
		usleep(10000);
	channel = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (channel < 0 || !channel_send(channel, MESSAGE_READY, "", 0))
		err(1, "%s", ports.gl_pathv[0]);
	globfree(&ports);
}

static void receive_command(struct command *command)
{
	static struct message message;

	while (channel_receive(channel, &message)) {
		if (message.type == MESSAGE_RUN) {
			command->directory = message.data;
			return;
		}
		if (message.type == MESSAGE_TERMINAL)
			command->wants_terminal = sscanf(message.data, "%hu %hu",
							 &command->terminal_size.ws_row,
							 &command->terminal_size.ws_col) == 2;
		else if (argz_append(&command->arguments, &command->arguments_size,
				     message.data, message.size))
			break;
	}
	errx(1, "no command from the host");
}

static _Noreturn void execute(const struct command *command)
{
	static char *environment[] = {
		"PATH=/usr/local/bin:/usr/bin:/usr/sbin", "HOME=/root", "LANG=C.UTF-8",
		"CC=gcc", NULL, NULL,
	};
	size_t argc = argz_count(command->arguments, command->arguments_size);
	char **argv = calloc(argc + 1, sizeof(*argv));

	if (!argv)
		err(126, "%s", command->arguments);
	argz_extract(command->arguments, command->arguments_size, argv);
	environ = environment;
	setenv("TERM", command->wants_terminal ? "xterm" : "dumb", 1);
	signal(SIGPIPE, SIG_DFL);
	execvp(argv[0], argv);
	err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
}

/* Like forkpty, with pipes.  Anyone may reopen those as /dev/stdout. */
static pid_t fork_with_pipes(int *in, int *out, int *error)
{
	int pipes[3][2];
	pid_t pid;

	for (int fd = 0; fd < 3; fd++)
		if (pipe2(pipes[fd], O_CLOEXEC) || fchmod(pipes[fd][0], 0666))
			return -1;

	pid = fork();
	for (int fd = 0; fd < 3; fd++) {
		int childs_end = pipes[fd][fd != STDIN_FILENO];

		if (pid)
			close(childs_end);
		else
			dup2(childs_end, fd);
	}
	if (!pid)
		setsid();

	*in = pipes[STDIN_FILENO][1];
	*out = pipes[STDOUT_FILENO][0];
	*error = pipes[STDERR_FILENO][0];
	return pid;
}

static void *relay_input(void *unused)
{
	static struct message message;

	while (channel_receive(channel, &message) && message.size &&
	       write_all(input_fd, message.data, message.size))
		;
	if (!isatty(input_fd))
		close(input_fd);
	return unused;
}

static void *relay_output(void *data)
{
	const struct output *output = data;

	channel_forward(channel, output->type, output->fd);
	return NULL;
}

/* Return the exit status as a shell would give it. */
static int run(const struct command *command)
{
	struct output out = { .type = MESSAGE_STDOUT }, error = { .type = MESSAGE_STDERR, .fd = -1 };
	pthread_t input_thread;
	int status;
	pid_t pid;

	if (command->wants_terminal) {
		pid = forkpty(&input_fd, NULL, NULL, &command->terminal_size);
		out.fd = input_fd;
	} else {
		pid = fork_with_pipes(&input_fd, &out.fd, &error.fd);
	}
	if (!pid)
		execute(command);
	if (pid < 0 || pthread_create(&input_thread, NULL, relay_input, NULL) ||
	    pthread_create(&out.thread, NULL, relay_output, &out) ||
	    pthread_create(&error.thread, NULL, relay_output, &error))
		errx(1, "cannot start the command");

	while (wait(&status) != pid)
		;

	/* What the command left running would keep its output open. */
	kill(-1, SIGKILL);
	pthread_join(out.thread, NULL);
	pthread_join(error.thread, NULL);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* A WARN or an oops panics; this finds the reports that do not. */
static void check_kernel_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	char record[8192];
	regex_t complaint;
	ssize_t size;

	/* A command that asks for backtraces clears them with dmesg -C. */
	if (log < 0 || lseek(log, 0, SEEK_DATA) < 0 ||
	    regcomp(&complaint, ";(rcu: )?(WARNING|BUG|INFO):|Call [Tt]race:", REG_EXTENDED | REG_NOSUB))
		err(1, "/dev/kmsg");

	while ((size = read(log, record, sizeof(record) - 1)) > 0 || errno == EPIPE) {
		record[size > 0 ? size : 0] = '\0';
		if (!regexec(&complaint, record, 0, NULL, 0) && !strstr(record, "NMI handler"))
			errx(1, "the kernel complained: %s", record);
	}
}

/* kmemleak reports only what two scans in a row have found. */
static void check_for_leaks(void)
{
	int fd = open("/sys/kernel/debug/kmemleak", O_RDWR);
	char report[4096] = "";

	if (fd < 0)
		return;

	/* It passes over objects that are less than five seconds old. */
	sleep(5);
	if (!write_all(fd, "scan", 4) || !write_all(fd, "scan", 4))
		err(1, "kmemleak");
	if (read(fd, report, sizeof(report) - 1))
		errx(1, "the kernel leaks: %s", report);
}

int main(int argc, char **argv)
{
	struct command command = { 0 };
	unsigned char status;

	if (getpid() != 1)
		errx(2, "this must be the first process of a guest");

	signal(SIGPIPE, SIG_IGN);
	if (getenv("host_options"))
		enter_host_root(getenv("host_options"));
	enter_writable_root(argc < 2 || strcmp(argv[1], "stock-glibc"));
	mount_system();
	mount_modules(getenv("modules"));
	set_clock(getenv("time"));
	start_loopback();
	open_channel();
	receive_command(&command);
	mount_or_die("here", command.directory, "9p", P9_OPTIONS ",cache=mmap");
	if (chdir(command.directory))
		err(1, "%s", command.directory);

	status = run(&command);
	sync();
	check_for_leaks();
	check_kernel_log();
	channel_send(channel, MESSAGE_STATUS, &status, 1);
	for (;;)
		pause();
}
