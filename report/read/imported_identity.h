/* Whose events these are: a new process, a further window of one that was read before, or a copy. One thread. */
#ifndef KHOOK_REPORT_READ_IMPORTED_IDENTITY_H
#define KHOOK_REPORT_READ_IMPORTED_IDENTITY_H

#include "report/read/imported.h"

/* What a file says of one process. Strings are the profile's. */
struct imported_identity {
    enum profile_origin origin;
    const char *path, *host, *title;
    int64_t pid, rank; /* -1 is unknown */
    bool merged;       /* the file holds other processes too */
};

/* Sets imported->process, with its host left as it is. For a copy of what has been read, warns and gives false. */
bool imported_identify(struct imported *imported, const struct imported_identity *identity);

/* After profile_finish(): says how the files were read, where they may not be the ranks of one job. */
void imported_warn_of_strangers(struct profile *profile);

#endif
