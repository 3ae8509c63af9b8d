#include "collector/tally/tally.h"

#include <pthread.h>

struct tally_counts tally_counts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#if TALLY_CHECKS_LOCK
__thread bool tally_held;
#endif

void tally_lock(void)
{
    pthread_mutex_lock(&lock);
#if TALLY_CHECKS_LOCK
    tally_held = true;
#endif
}

void tally_unlock(void)
{
#if TALLY_CHECKS_LOCK
    TALLY_ASSERT_LOCKED();
    tally_held = false;
#endif
    pthread_mutex_unlock(&lock);
}
