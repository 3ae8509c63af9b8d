/* The IDs that tables print. One thread. */
#ifndef KHOOK_REPORT_READ_IDS_H
#define KHOOK_REPORT_READ_IDS_H

#include "report/read/profile.h"

#define ID_DIGITS 7

struct id_request {
    uint64_t hash;
    char *id; /* has room for PROFILE_ID_SIZE */
};

typedef VECTOR(struct id_request) id_list;

/* An ID is the beginning of a hash, and longer only where two would be the same. Empties the list. */
void ids_assign(id_list *list, char letter);

#endif
