#include "report/read/started_by.h"

/* A worker that renames itself writes "VLLM::EngineCore", "ray::IDLE" or "gunicorn: worker". */
static bool is_worker_title(const char *title)
{
    bool renamed = title[strcspn(title, ":/ ")] == ':';
    return renamed || strstr(title, " -c from multiprocessing.");
}

const char *started_by(const char *title, const char *job_command)
{
    return title && job_command && is_worker_title(title) ? job_command : title;
}

const char *started_by_of(const struct profile_process *process)
{
    return started_by(process->title, profile_fact(process, "command"));
}
