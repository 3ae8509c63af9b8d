#include "report/live/alarm.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/analyze/prepare.h"
#include "report/read/liveness.h"
#include "report/write/hints.h"
#include "report/write/status.h"

/* In one write, so that other ranks' output does not break into it. */
static void print_status(const struct profile *profile, const char *folder)
{
    char *text = NULL, *name = hints_folder(folder), *hint = hints_paths((const char *const *)&name, 1);
    size_t size = 0;
    struct style style = style_for(stderr);
    FILE *memory = open_memstream(&text, &size);
    status_write_text(profile, memory ? memory : stderr, &style,
                      &(struct status_options){.prefix = "khook: ", .path_hint = hint});
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
    free(name);
    free(hint);
}

void alarm_announce(const char *folder)
{
    struct error error;
    struct verdict verdict;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    struct profile *profile = prepare_pulses(&folder, 1, &error);
    if (!profile)
        return;
    verdict_reach(&verdict, profile);
    char *marker = memory_format("%s/.alarm-%016" PRIx64, folder, liveness_place());
    if (verdict_is_alarm(&verdict) && mknod(marker, S_IFREG | 0600, 0) == 0)
        print_status(profile, folder);
    else if (!verdict_is_alarm(&verdict) && unlink(marker) == 0)
        error_print("no longer stuck: the work has gone on");
    free(marker);
    verdict_free(&verdict);
    profile_free(profile);
}
