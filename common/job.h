/* What the processes of one job and the command agree on: who leads the job, what its run is called, and the files in
 * the run's folder. Any thread; nothing here allocates. */
#ifndef KHOOK_COMMON_JOB_H
#define KHOOK_COMMON_JOB_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Set by the job's first process and inherited by the rest: job_print()'s text. */
#define JOB_VARIABLE "KHOOK_JOB"

/* Exists once the run has been reported. A later job of the same name gets a folder of its own. */
#define JOB_FINISHED ".finished"
/* "SERIAL start", "SERIAL stop" or "SERIAL write", replaced by rename. Each process carries out a request whose serial
 * is new to it, writes its recording, and puts the serial in its state. "write" is followed by the last of the other
 * two words, if there was one, so that a process that starts late falls in with the rest. */
#define JOB_CONTROL ".control"
/* A line with the name of each program that the job started with no way for the library to get into it. */
#define JOB_UNPROFILED ".unprofiled"
#define JOB_LATEST "latest"

#define JOB_NAME_SIZE 128
#define JOB_COMMAND_SIZE 256

struct job {
    pid_t leader;     /* the first process, or `khook run` */
    uint64_t boot_ns; /* CLOCK_BOOTTIME at a moment when the leader was alive: tells it from a later pid */
    bool supervised;  /* the leader is `khook run`, which reports from outside */
    char name[JOB_NAME_SIZE];
    char cwd[PATH_MAX];             /* where the leader started; a relative KHOOK_OUT is relative to this */
    char command[JOB_COMMAND_SIZE]; /* what the job was started as, or its beginning; empty if that is not known */
};

/* Makes the calling process the leader. The name is the launcher's job and step, or else the date, program and pid. */
void job_create(struct job *job, const char *program, bool supervised);
/* Leaves out the values of options such as --api-key, since reports are passed around. */
void job_set_command(struct job *job, size_t count, const char *const *words);
bool job_parse(struct job *job, const char *text);
void job_print(const struct job *job, char *text, size_t size);

/* The absolute path of the run's folder: `out`/`name`, or name-2, name-3, ... past those that are finished. `name` is
 * the KHOOK_RUN setting, and empty for the job's own. Creates nothing. False when the path is too long. */
bool job_folder(const struct job *job, const char *out, const char *name, char *path, size_t size);

#endif
